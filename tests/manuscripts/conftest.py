import pytest

from vsderive.manuscripts.reading import read_manuscript
from vsderive.manuscripts.review import review
from vsderive.manuscripts.sources import read_source


@pytest.fixture
def findings(tmp_path):
    """The findings on a text, which is Markdown unless `name` says otherwise."""

    def check(text, name="notes.md"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return review(read_manuscript(read_source(tmp_path / name)), time_limit=60, jobs=1).findings

    return check
