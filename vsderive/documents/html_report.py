"""An audit as one self-contained HTML page, with its formulas in MathML."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from vsderive import __version__
from vsderive.documents.audit import Audit
from vsderive.documents.mathml import aligned, mathml
from vsderive.documents.paper_layout import as_words, passages_of
from vsderive.documents.text_report import proofs_of


def as_html(audit: Audit) -> str:
    environment = Environment(
        loader=PackageLoader("vsderive.documents"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"mathml": mathml, "aligned": aligned, "proofs": proofs_of, "passages": passages_of}
    environment.filters["words"] = as_words
    return environment.get_template("report.html").render(audit=audit, version=__version__)
