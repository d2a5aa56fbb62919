"""The lines of the derivations that are worked by hand, each with one of its terms doubled."""

import itertools
import re
import tomllib
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[3] / "derivations"
FILES = sorted(FOLDER.glob("*-by-hand.toml"))


def _starts_of_terms(line):
    signs = (found.end() for found in re.finditer(" [+-] ", line))
    starts = [0, *(at for at in signs if line.count("(", 0, at) == line.count(")", 0, at))]
    return [at for at in starts if not re.match(r"[oO](_p)?\(", line[at:])]


def doubled(path):
    """Each false claim, with the keyword arguments of `vd.check`. A remainder is the same when doubled."""
    file = tomllib.loads(path.read_text(encoding="utf-8"))
    setting = {key: file[key] for key in ("declare", "assume", "define")}
    for claim in file["claim"]:
        lines = " ".join(claim.get("steps") or [claim["states"]]).split(" == ")
        for before, line in itertools.pairwise(lines):
            yield from ((f"{before} == {line[:at]}2*{line[at:]}", setting) for at in _starts_of_terms(line))
