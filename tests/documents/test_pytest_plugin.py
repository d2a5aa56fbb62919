import subprocess
import sys

CLAIMS = '[[claim]]\nlabel = "right"\nstates = "1 < 2"\n[[claim]]\nlabel = "wrong"\nstates = "2 < 1"\n'


def test_each_claim_is_a_test_only_when_asked(tmp_path):
    (tmp_path / "claims.toml").write_text(CLAIMS)
    (tmp_path / "ruff.toml").write_text("line-length = 100\n[format]\nquote-style = 'double'")
    (tmp_path / "main.tex").write_text("% vsderive: declare x: real\n\\input{chapter}")
    (tmp_path / "chapter.tex").write_text("% vsderive: check\n$x = x$")

    def pytest(*options):
        command = [sys.executable, "-m", "pytest", "-q", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert "no tests ran" in pytest()
    asked = pytest("--vsderive")
    assert "1 failed, 2 passed" in asked
    assert "FAILED claims.toml::wrong" in asked
