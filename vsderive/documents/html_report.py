"""An audit as one self-contained HTML page, with its formulas in MathML."""

from xml.etree.ElementTree import tostring

from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from vsderive import __version__
from vsderive.documents.audit import Audit
from vsderive.documents.text_report import proofs_of

# A longer formula is of no use typeset, and slows the page.
LONGEST_TYPESET = 20_000


def mathml(latex: str) -> Markup:
    """Typeset the checker's own reading. The author's text never comes here: the template escapes it."""
    if not latex or len(latex) > LONGEST_TYPESET:
        return Markup()
    # The converter writes its symbols as character references, which the serialiser then escapes again.
    return Markup(tostring(convert_to_element(latex, display="block"), encoding="unicode").replace("&amp;#x", "&#x"))


def as_html(audit: Audit) -> str:
    environment = Environment(
        loader=PackageLoader("vsderive.documents"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"mathml": mathml, "proofs": proofs_of}
    return environment.get_template("report.html").render(audit=audit, version=__version__)
