"""The error for a formula that cannot be read."""

from vsderive.errors import InputError

_CONTEXT = 50


class FormulaError(InputError):
    """A mistake at `position` in `text`. Its string shows the place with a caret."""

    def __init__(self, message: str, text: str = "", position: int = 0, suggestion: str | None = None) -> None:
        super().__init__(message, text, position, suggestion)
        self.message, self.text, self.position, self.suggestion = message, text, position, suggestion

    def __str__(self) -> str:
        lines = [self.message, *self._excerpt(), self.suggestion]
        return "\n".join(line for line in lines if line)

    def _excerpt(self) -> list[str]:
        if not self.text.strip():
            return []
        before = self.text[: self.position].rpartition("\n")[2]
        after = self.text[self.position :].partition("\n")[0]
        if len(before) > _CONTEXT:
            before = "..." + before[-_CONTEXT:]
        if len(after) > _CONTEXT:
            after = after[:_CONTEXT] + "..."
        shown = "".join(character if character.isprintable() else " " for character in before + after)
        return ["    " + shown, "    " + " " * len(before) + "^"]
