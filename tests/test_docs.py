"""Every example in the README and the manual runs."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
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


def prose_of(page):
    return re.sub(r"```.*?```|\$\$.*?\$\$", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)?(?:#([^)]*))?\)", re.sub("`[^`]*`", "", prose_of(page)))
    targets = [(page.parent / name if name else page, anchor) for name, anchor in links]
    assert [target for target, _ in targets if not target.exists()] == []
    assert [f"{target.name}#{anchor}" for target, anchor in targets if anchor and anchor not in anchors(target)] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if page.name not in prose_of(PAGES[0])] == []
