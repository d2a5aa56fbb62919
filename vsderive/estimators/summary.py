"""What `summary()` returns: labelled facts that print as aligned text and show as a table in a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from textwrap import fill
from typing import Any

import numpy as np


@dataclass(frozen=True, repr=False)
class Summary:
    """`facts` maps a label to a number, a text or a list of them. Each of `tables` maps its headings to columns."""

    title: str
    facts: Mapping[str, Any]
    tables: Mapping[str, Mapping[str, Sequence[Any]]] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def __getitem__(self, label: str) -> Any:
        return self.facts[label]

    def __repr__(self) -> str:
        blocks = [f"{self.title}\n{_aligned(self._fact_rows())}"]
        blocks += [f"{name}\n{_aligned(_rows(table))}" for name, table in self.tables.items()]
        blocks += [fill(f"Note: {note}", 100, subsequent_indent="  ") for note in self.notes]
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        blocks = [_html_table(self.title, self._fact_rows())]
        blocks += [_html_table(name, _rows(table)) for name, table in self.tables.items()]
        return "".join(blocks + [f"<p>{escape(note)}</p>" for note in self.notes])

    def to_dict(self) -> dict[str, Any]:
        """The same content at full precision, ready for JSON."""
        return _plain({"title": self.title, "facts": self.facts, "tables": self.tables, "notes": self.notes})

    def _fact_rows(self) -> list[list[str]]:
        return [[label, shown(value)] for label, value in self.facts.items()]


def shown(value: Any) -> str:
    """A value as a summary prints it: numbers to four digits."""
    value = _plain(value)
    if isinstance(value, list):
        return ", ".join(map(shown, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e10 else f"{value:.4g}"
    return "-" if value is None else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _rows(table: Mapping[str, Sequence[Any]]) -> list[list[str]]:
    return [list(table), *([shown(cell) for cell in row] for row in zip(*table.values(), strict=True))]


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _html_table(caption: str, rows: list[list[str]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><caption>{escape(caption)}</caption>{body}</table>"
