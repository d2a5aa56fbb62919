"""Every example in the README and the manual runs."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: title=\"(.+?)\")?\n(.*?)^```$", re.M | re.S)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, title, body) for language, title, body in blocks if title or language in ("python", "sh")]


def run_commands(script, vsderive):
    """Each line is a vsderive command that must succeed, unless its comment says "exits with N"."""
    for line in script.replace("\\\n", " ").splitlines():
        expected = re.search(r"#.*exits with (\d)", line)
        for command in line.split("&&"):
            if words := shlex.split(command, comments=True):
                assert words[0] == "vsderive", line
                result = vsderive(*words[1:])
                assert result.status == (int(expected[1]) if expected else 0), f"{line}\n{result.out}\n{result.err}"


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, vsderive):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "__main__"}
    for language, title, body in examples(page):
        if title:
            Path(title).write_text(body, encoding="utf-8")
        elif language == "python":
            exec(compile(body, page.name, "exec"), namespace)
        else:
            run_commands(body, vsderive)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`|\$\$.*?\$\$", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)(?:#[^)]*)?\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
