"""The sizes of the matrices in one claim: as general as its products and sums allow."""

from itertools import count


class Misfit(Exception):
    """Two sizes that the text keeps apart would have to be equal."""


Size = tuple[str, str]  # rows and columns
SCALAR: Size = ("1", "1")


class Dimensions:
    """A dimension is a formula such as "n" or "1", or else a placeholder such as "⟨3⟩"."""

    def __init__(self) -> None:
        self._same: dict[str, str] = {}
        self._count = count(1)

    def new(self) -> str:
        return f"⟨{next(self._count)}⟩"

    def find(self, dimension: str) -> str:
        while dimension in self._same:
            dimension = self._same[dimension]
        return dimension

    def join(self, first: str, second: str) -> None:
        first, second = sorted((self.find(first), self.find(second)))  # a placeholder sorts last
        if first != second:
            if not second.startswith("⟨"):
                raise Misfit(f"the sizes {first} and {second} do not fit")
            self._same[second] = first

    def is_scalar(self, size: Size) -> bool:
        return tuple(map(self.find, size)) == SCALAR

    def same(self, first: Size, second: Size) -> Size:
        self.join(first[0], second[0])
        self.join(first[1], second[1])
        return first

    def square(self, size: Size) -> Size:
        self.join(*size)
        return size

    def product(self, first: Size, second: Size) -> Size:
        if self.is_scalar(first) or self.is_scalar(second):
            return second if self.is_scalar(first) else first
        self.join(first[1], second[0])
        return first[0], second[1]
