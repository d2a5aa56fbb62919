"""A generated claim with its truth, and the dice that build one."""

import random
from dataclasses import dataclass, field, replace


class Discard(Exception):
    """The truth of this draw is not certain, so another is drawn."""


@dataclass(frozen=True)
class Case:
    """`function` names one of the `vd.check` family, and `options` holds its further arguments."""

    text: str
    truth: bool
    declare: dict = field(default_factory=dict)
    assume: tuple = ()
    function: str = "check"
    options: dict = field(default_factory=dict)
    latex: bool = False
    family: str = ""

    def named(self, family):
        return replace(self, family=family)

    def __str__(self):
        keywords = {"declare": self.declare, "assume": list(self.assume), **self.options}
        written = "".join(f", {key}={value!r}" for key, value in keywords.items() if value)
        return f"vd.{self.function}({'latex=' if self.latex else ''}{self.text!r}{written})"


class Dice(random.Random):
    def pick(self, *options):
        return self.choice(options)

    def chance(self, probability=0.5):
        return self.random() < probability

    def small(self):
        return self.pick(-3, -2, -1, 1, 2, 3)


def number(value):
    """A rational as text that is safe beside any operator."""
    return str(value) if value >= 0 and value == int(value) else f"({value})"
