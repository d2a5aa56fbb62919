import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsderive.errors import InputError
from vsderive.text_files import decode, read_text


@given(st.text("σ²≤−αμ₂√∞é x+(", min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_formulas_survive_each_unicode_encoding(formula, encoding):
    text = f'states = "{formula}"\n'
    assert decode(text.replace("\n", "\r\n").encode(encoding), "file") == text


@pytest.mark.parametrize("text", ['a = "x²"', "Größe;Gewicht\n1,2;3,4\n", "µ,°C\n1,2\n"])
def test_short_windows_files_keep_their_letters(text):
    assert decode(text.encode("cp1252"), "file") == text


def test_missing_and_oversized_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*nothing\.toml"):
        read_text(tmp_path / "nothing.toml", 1)
    (tmp_path / "large.toml").write_bytes(b"#" * 1_000_001)
    with pytest.raises(InputError, match=r"large\.toml.*limit of 1 MB"):
        read_text(tmp_path / "large.toml", 1)
