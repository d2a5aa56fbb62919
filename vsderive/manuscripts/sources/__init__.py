"""A manuscript's files as one row of pieces: prose, formulas, marks and boundaries, in reading order.

`formats` turns each kind of file into plain LaTeX, line for line. The `scanner` reads that as TeX would, with the
`state` of its macros and conditionals, and through its `inclusions`. Then `marks` gives each mark its formula.
"""

from vsderive.manuscripts.sources.formats import MOST_MEGABYTES, SUFFIXES
from vsderive.manuscripts.sources.marks import CHECKS, marked_formula
from vsderive.manuscripts.sources.pieces import Boundary, Formula, Mark, Piece, Place, Problem, Prose, Source
from vsderive.manuscripts.sources.scanner import read_source

__all__ = [
    "CHECKS",
    "MOST_MEGABYTES",
    "SUFFIXES",
    "Boundary",
    "Formula",
    "Mark",
    "Piece",
    "Place",
    "Problem",
    "Prose",
    "Source",
    "marked_formula",
    "read_source",
]
