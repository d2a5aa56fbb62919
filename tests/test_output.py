import pytest

from vsderive.errors import InputError
from vsderive.output import check_destination, replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_finished_write_replaces_the_file(tmp_path):
    with replacing(tmp_path / "out.csv") as draft:
        draft.write_text("new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_the_input_is_recognised_under_another_spelling(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "data.csv").write_text("x")
    with pytest.raises(InputError, match="is an input"):
        check_destination(tmp_path / "inner" / ".." / "data.csv", [tmp_path / "data.csv"])


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="there is no folder"):
        check_destination(tmp_path / "nowhere" / "out.csv")


def test_the_mode_is_kept_and_a_read_only_file_is_refused(tmp_path):
    (target := tmp_path / "private.csv").touch(mode=0o600)
    with replacing(target) as draft:
        draft.write_text("new")
    assert target.stat().st_mode & 0o777 == 0o600
    target.chmod(0o400)
    with pytest.raises(InputError, match="read-only"), replacing(target) as draft:
        draft.write_text("newer")
    assert target.read_text() == "new"
