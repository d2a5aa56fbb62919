"""`pytest --vsderive` collects derivation files and marked papers, one test a claim.

pytest loads this module in every run wherever vsderive is installed, so it imports the checker only when asked.
"""

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--vsderive", action="store_true", help="collect derivation files and marked papers")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not parent.config.getoption("--vsderive"):
        return None
    from vsderive.documents.paths import chapters_below, is_document
    from vsderive.documents.pytest_items import DocumentFile

    if not is_document(file_path):
        return None
    # A chapter is left to its main file, if that is collected too.
    folders = [folder for folder in file_path.parents if any(map(parent.session.isinitpath, (folder, *folder.parents)))]
    if any(file_path.resolve() in chapters_below(folder) for folder in folders):
        return None
    return DocumentFile.from_parent(parent, path=file_path)
