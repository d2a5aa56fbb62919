"""The names in force at one place in a document: derived results, declarations, definitions and assumptions."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from vsderive.documents.fields import Fields
from vsderive.errors import InputError, suggestion
from vsderive.language import Scope

if TYPE_CHECKING:
    from vsderive.theory import Derivation

# The options of `derive`, each with the TOML types that it takes.
USE_OPTIONS: dict[str, tuple[tuple[type, ...], str]] = {
    "dim": ((int, str), 'a whole number or "p"'),
    **dict.fromkeys(["order", "degree", "derivative"], ((int,), "a whole number")),
    **dict.fromkeys(["kernel", "weight", "bandwidth", "multivariate", "response"], ((str,), "text in quotes")),
    "boundary": ((str, int, float), "a number or text in quotes"),
}
RESULT_NAME = re.compile(r"\b([^\W\d]\w*)\.([^\W\d]\w*)")


def read_use(name: str, table: object) -> "Derivation":
    from vsderive.theory import derive

    fields = Fields(table, f"use.{name}", ["estimator", *USE_OPTIONS])
    if not name.isidentifier():
        raise fields.error("its name must be letters, digits and underscores, so that a formula can refer to it")
    estimator = fields.text("estimator")
    options = {key: fields.value(key, *kinds) for key, kinds in USE_OPTIONS.items() if key in fields}
    try:
        return derive(estimator, **options)
    except InputError as error:
        raise fields.error(str(error)) from error


@dataclass(frozen=True)
class Setting:
    scope: Scope = field(default_factory=Scope)
    uses: Mapping[str, "Derivation"] = field(default_factory=dict)

    def using(self, tables: Mapping[str, object]) -> "Setting":
        """Bring in derived results, with the symbols and assumptions that they rest on."""
        uses = {name: read_use(name, table) for name, table in tables.items()}
        declare = {name: kind for use in uses.values() for name, kind in use.declarations.items()}
        assume = dict.fromkeys(condition for use in uses.values() for condition in use.assume)
        return Setting(self.scope.extended(declare=declare, assume=tuple(assume)), {**self.uses, **uses})

    def extended(self, declare: Mapping[str, str], define: Mapping[str, str], assume: tuple[str, ...]) -> "Setting":
        declared = replace(self, scope=self.scope.extended(declare=declare)) if declare else self
        if not (define or assume):
            return declared
        scope = declared.scope_for([*define.values(), *assume])
        return replace(self, scope=scope.extended(define=define, assume=assume))

    def scope_for(self, texts: Iterable[str]) -> Scope:
        """The scope with just the results that `texts` mention, since each one takes time to derive."""
        values = {}
        for owner, name in RESULT_NAME.findall(" ".join(texts)):
            if owner in self.uses:
                results = self.uses[owner].results
                if name not in results:
                    raise InputError(f"{owner} has no result {name!r}. {suggestion(name, results)}")
                values[f"{owner}.{name}"] = results[name]
        return self.scope.with_values(values) if values else self.scope
