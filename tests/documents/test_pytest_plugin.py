import subprocess
import sys

CLAIMS = '[[claim]]\nlabel = "right"\nstates = "1 < 2"\n[[claim]]\nlabel = "wrong"\nstates = "2 < 1"\n'


def test_each_claim_is_a_test_only_when_asked(tmp_path):
    (tmp_path / "claims.toml").write_text(CLAIMS)

    def pytest(*options):
        command = [sys.executable, "-m", "pytest", "-q", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert "no tests ran" in pytest()
    asked = pytest("--vsderive")
    assert "1 failed, 1 passed" in asked
    assert "FAILED claims.toml::wrong" in asked
