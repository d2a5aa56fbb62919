"""The slips that show without a proof, in how a manuscript is written."""

from vsderive.manuscripts.announcements import unannounced
from vsderive.manuscripts.grammar import typing_slips
from vsderive.manuscripts.habits import broken_habits
from vsderive.manuscripts.links import Display
from vsderive.manuscripts.lists import uneven_lists
from vsderive.manuscripts.malformed import Fault, oddities
from vsderive.manuscripts.sizes import misfits
from vsderive.manuscripts.strays import Symbols
from vsderive.manuscripts.wording import Wording


def proofread(wording: Wording) -> dict[Display, list[Fault]]:
    """The doubts about each display, the surest last."""
    found: dict[Display, dict[int, str]] = {display: {} for display in wording.rows}
    for display, offset, message in (
        *misfits(wording.manuscript.displays),
        *Symbols(wording).strays(),
        *uneven_lists(wording),
        *broken_habits(wording),
        *unannounced(wording),
        *((each, *fault) for each, words in wording.rows.items() for fault in oddities(each, words)),
        *typing_slips(wording),
    ):
        if not display.formula.error:
            found[display].pop(offset, None)
            found[display][offset] = message
    return {display: list(faults.items()) for display, faults in found.items()}
