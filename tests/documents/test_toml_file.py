import json
from pathlib import Path

import pytest

GOOD = '[[claim]]\nlabel = "good"\nstates = "1 + 1 == 2"\n'
FORMAT_1 = Path(__file__).with_name("format_1.toml")


@pytest.fixture
def check(tmp_path, vsderive):
    def run(text, *options, encoding="utf-8"):
        (tmp_path / "claims.toml").write_bytes(text.encode(encoding))
        return vsderive("check", tmp_path / "claims.toml", *options)

    return run


def test_a_format_1_file_opens_whole(vsderive):
    result = vsderive("check", FORMAT_1, "--json")
    (file,) = json.loads(result.out)["files"]
    expected = {"states": "proved", "own setting": "proved"}
    for label in ("latex", "steps", "minimum", "printed"):
        expected |= {label: "refuted", f"{label}, corrected": "proved"}
    assert {claim["label"]: claim["verdict"] for claim in file["claims"]} == expected
    assert file["remarks"] == [{"label": "remark", "text": "Not checked."}]
    assert [finding["verdict"] for finding in file["tables"][0]["findings"]] == ["supported"]
    assert vsderive("simulate", FORMAT_1).status == 0
    assert result.status == 0


def test_a_false_claim_exits_with_1_and_shows_a_counterexample(check):
    result = check(f'[declare]\nx = "real"\n{GOOD}[[claim]]\nlabel = "root"\nstates = "sqrt(x**2) == x"\n')
    assert result.status == 1
    assert "claims.toml:6: root: REFUTED" in result.out
    assert "counterexample: At x = -1," in result.out


def test_a_true_claim_that_was_expected_to_fail_exits_with_1(check):
    assert check(f'{GOOD}expect = "refuted"\n').status == 1


def test_a_proof_meets_a_weaker_expectation(check):
    assert check(f'{GOOD}expect = "Supported"\n').status == 0


@pytest.mark.parametrize(
    ("claim", "fragments"),
    [
        ('state = "1 == 1"', ["unknown key 'state'", "Did you mean 'states'?"]),
        ('states = "sigm > 0"\ndeclare = { sigma = "positive" }', ["sigm > 0", "^", "sigma"]),
        ('states = "a == 1"\ndefine = { a = "b", b = "a" }', ["circular"]),
        ('states = "A*A == A"\ndeclare = { A = "matrix 2 x 3" }', ["2 x 3", "^"]),
        ('states = "nw.bais == 0"', ["no result 'bais'", "Did you mean 'bias'?"]),
        ('states = "1 == 1"\nexpect = "refute"', ["Did you mean 'refuted'?"]),
        ('states = "1 == 1"\nsteps = ["1", "== 1"]', ["exactly one of"]),
        ('states = "1 == 1"\nprinted = "1"', ["'printed' goes with 'value'"]),
        ('value = "1/2"\nprinted = 0.50', ["in quotes"]),
        ('minimise = "x**2"', ["say where the minimum is"]),
    ],
)
def test_one_bad_claim_is_located_and_hides_no_other(check, claim, fragments):
    result = check(f'use.nw.estimator = "nadaraya-watson"\n[[claim]]\nlabel = "bad"\n{claim}\n{GOOD}')
    assert result.status == 2
    assert "good: proved" in result.out
    assert [fragment for fragment in ["claims.toml:2: bad:", *fragments] if fragment not in result.err] == []


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("", "no claim"),
        ('title = "only a title"', "no claim"),
        ('[[claims]]\nstates = "1 == 1"', "Did you mean 'claim'?"),
        (f"format = 2\nnew_key = 1\n{GOOD}", "reads format 1"),
        ('[[claim]]\nlatex = "\\sigma = 1"', "single quotes"),
        ("[[claim]]\nstates = “1 == 1”", "straight quotes"),
        ("a = " + "[" * 10_000, "nested too deeply"),
        (f'[use]\nnw = {{ estimator = "density", dims = 2 }}\n{GOOD}', "Did you mean 'dim'?"),
        (f'[use]\nnw = {{ estimator = "density", dim = 500 }}\n{GOOD}', "use.nw"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_never_a_success(check, text, fragment):
    result = check(text)
    assert result.status == 2
    assert "claims.toml" in result.err
    assert fragment in result.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_files_read_as_clean_ones(check, encoding):
    text = '[declare]\r\nx = "real"\r\n[[claim]]\r\nlabel = "Härdle"\r\nstates = "x² = x·x"\r\n'
    assert "claims.toml:3: Härdle: proved" in check(text, encoding=encoding).out


def test_paths_that_match_nothing_are_errors(tmp_path, vsderive):
    assert [vsderive("check", path).status for path in (tmp_path, tmp_path / "*.toml", tmp_path / "a.toml")] == [2] * 3


def test_a_folder_gives_its_documents_and_no_other_files(tmp_path, vsderive):
    (tmp_path / "chapter").mkdir()
    (tmp_path / "chapter" / "claims.TOML").write_text(GOOD)
    (tmp_path / "pyproject.toml").write_text("[project]")
    (tmp_path / "macros.tex").write_text("$x$")
    assert vsderive("check", tmp_path).out.endswith("1 proved: all as expected.\n")


def test_the_report_never_replaces_its_input(check, tmp_path):
    assert check(GOOD, "--report", tmp_path / "claims.toml").status == 2
    assert (tmp_path / "claims.toml").read_text() == GOOD


def test_no_break_spaces_are_spaces(check):
    assert check(GOOD.replace(" ", "\N{NO-BREAK SPACE}")).status == 0


def checked(vsderive, path, text):
    path.write_text(text, encoding="utf-8")
    data = json.loads(vsderive("check", path, "--json").out)
    return [claim["label"] for file in data["files"] for claim in file["claims"]], "\n".join(data["errors"])


def test_a_broken_definition_stops_only_the_claims_that_use_it(vsderive, tmp_path):
    text = """declare = { x = "real" }
        define = { a = "b", b = "a + x", "g(t)" = "t*x" }
        claim = [{ label = "circle", states = "a == x" }, { label = "sound", states = "g(2) == 2*x" }]"""
    labels, errors = checked(vsderive, tmp_path / "claims.toml", text)
    assert labels == ["sound"]
    assert "circle: a is circular" in errors or "circle: b is circular" in errors


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('declare = { "u, nu" = "real" }\n[[claim]]\nlatex = "\\nu = u"', r"swallowed the start of \nu"),
        ('[[claim]]\nlatex = "\\frac12 = 0.5"', "single quotes"),
        ('[declare]\nx = "real"\nassume = ["x > 0"]', "move it above the first [section]"),
        ('[define]\ng(t) = "t"', 'Put this key in quotes: "g(t)"'),
    ],
)
def test_the_traps_of_toml_are_named(vsderive, tmp_path, text, message):
    labels, errors = checked(vsderive, tmp_path / "claims.toml", text)
    assert not labels
    assert message in errors
