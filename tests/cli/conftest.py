import pytest

from vsderive.cli.data.dialect import Dialect
from vsderive.cli.data.table import read_table


@pytest.fixture
def read(tmp_path):
    def run(content, x="x", y="y", labels=False, **dialect):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, Dialect(**dialect), [x], y, labels=labels)

    return run
