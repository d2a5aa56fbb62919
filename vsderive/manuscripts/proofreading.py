"""The slips that show without a proof, in how a manuscript is written."""

from vsderive.manuscripts.announcements import unannounced
from vsderive.manuscripts.grammar import typing_slips
from vsderive.manuscripts.habits import broken_habits
from vsderive.manuscripts.links import Display
from vsderive.manuscripts.lists import uneven_lists
from vsderive.manuscripts.malformed import Fault, oddities
from vsderive.manuscripts.reading import Manuscript
from vsderive.manuscripts.sizes import misfits
from vsderive.manuscripts.strays import Symbols
from vsderive.manuscripts.wording import Wording


def proofread(manuscript: Manuscript) -> dict[Display, list[Fault]]:
    """The doubts about each display, the surest last."""
    wording = Wording(manuscript)
    found: dict[Display, dict[int, str]] = {display: {} for display in manuscript.displays}
    for display, offset, message in (
        *misfits(manuscript.displays),
        *Symbols(manuscript, wording).strays(),
        *uneven_lists(wording),
        *broken_habits(wording),
        *unannounced(wording),
        *((each, *fault) for each in manuscript.displays for fault in oddities(each)),
        *typing_slips(wording),
    ):
        if not display.formula.error:
            found[display].pop(offset, None)
            found[display][offset] = message
    return {display: list(faults.items()) for display, faults in found.items()}
