"""The public functions, through real worker processes."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import vsderive as vd
from vsderive.language import FormulaError, Scope
from vsderive.verify import Relation, decide_all, pool

AMISE = {"B": "positive", "V": "positive", "h": "positive", "n": "positive integer", "p": "positive integer"}
SLOWLY = {"time_limit": 120}


def test_a_result_says_how_it_ended():
    result = vd.check("sqrt(x**2) == x", declare={"x": "real"}, **SLOWLY)
    assert (result.verdict, result.witness, result.lhs_value, result.rhs_value) == ("refuted", {"x": -1}, "1", "-1")
    assert json.loads(json.dumps(result.to_dict()))["witness"] == {"x": -1}
    assert "x = -1" in str(result)


def test_latex_assumptions_and_definitions():
    assert (
        vd.check(latex=r"\int_0^1 x^k \, dx = \frac{1}{k+1}", declare={"k": "positive"}, **SLOWLY).verdict == "proved"
    )
    result = vd.check("w > 0", declare={"a": "real", "b": "real"}, assume=["a < b"], define={"w": "b - a"}, **SLOWLY)
    assert result.verdict == "proved"


@pytest.mark.parametrize(
    "steps",
    [
        "(a + b)**2 == a**2 + 2*a*b + b**2 <= a**2 + b**2 == b**2 + a**2",
        ["(a + b)**2", "a**2 + 2*a*b + b**2", "<= a**2 + b**2", "= b**2 + a**2"],
    ],
)
def test_a_chain_reports_the_first_step_that_breaks(steps):
    result = vd.check_steps(steps, declare={"a": "real", "b": "real"}, **SLOWLY)
    assert [step.verdict for step in result.steps] == ["proved", "refuted", "proved"]
    assert (result.verdict, result.step, result.witness) == ("refuted", 2, {"a": 1, "b": 1})
    assert result.reading == "(a + b)**2 == a**2 + 2*a*b + b**2 <= a**2 + b**2 == b**2 + a**2"


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        (["(a + b)^2 &= a^2 + b^2", r"&\qquad{} + 2ab"], "proved"),
        (["(a + b)^2 &= a^2 + b^2", r"&\phantom{=} + 3ab"], "refuted"),
        (["a^2", r"\overset{(a)}{\ge} 0", r"\ge-1"], "proved"),
        (["-(a - b)", "-a + b"], "proved"),
        (["(a - b)^2", "a^2 + b^2", "-2ab"], "suspect"),
        (["(a - b)^2 &= a^2 + b^2", r"&\quad -2ab"], "suspect"),
        (["2a = 3a", "- a = a + a"], "suspect"),
        (["a + a = 2a", r"a \cdot a", "= a^2"], "suspect"),
    ],
)
def test_how_lines_join(lines, verdict):
    assert vd.check_steps(latex=lines, declare={"a, b": "real"}, **SLOWLY).verdict == verdict


@pytest.mark.parametrize(
    ("objective", "at", "verdict"),
    [
        ("B*h**4 + V/(n*h)", {"h": "(V/(4*B*n))**(1/5)"}, "proved"),
        ("B*h**4 + V/(n*h**p)", {"h": "(p*V/(4*B*n))**(1/(p + 4))"}, "proved"),
        ("B*h**4 + V/(n*h)", {"h": "(V/(B*n))**(1/5)"}, "refuted"),
        ("(h**2 + 4*V**2)**2 + 1/(h*V)", {"h": "2**(-1/3)", "V": "2**(-4/3)"}, "proved"),
        ("(h + 1)**2", {"h": "-1"}, "refuted"),
        ("h*(h - 3)**2", {"h": "1"}, "refuted"),
        ("h**4 + 1/(n*h)", {"h": "0.758*n**(-1/5)"}, "suspect"),
        ("(h - 1/2)**2", {"h": "0.5"}, "proved"),
        ("V/p + B*p", {"p": "1 + sqrt(V/B)"}, "refuted"),
        ("(p - 1 - V)**2", {"p": "1 + V"}, "suspect"),
        ("h - (n - 1)*log(h)", {"h": "n - 1"}, "suspect"),
        ("(h - 1)**2 + (B - h)**2", {"h": "1", "B": "1"}, "proved"),
    ],
)
def test_a_minimum_is_global_and_allowed(objective, at, verdict):
    assert vd.check_minimum(objective, at=at, declare=AMISE, **SLOWLY).verdict == verdict


@pytest.mark.parametrize(
    ("value", "printed", "rounding", "verdict"),
    [
        ("pi", "3.1416", "rounded", "proved"),
        ("pi", "3.1415", "rounded", "refuted"),
        ("pi", "3.1415", "truncated", "proved"),
        ("-pi", "-3.1415", "truncated", "proved"),
        ("-pi", "-3.1416", "truncated", "refuted"),
        ("pi", "3.1417", "either", "refuted"),
        ("1/4", "0.24", "truncated", "refuted"),
        ("1/8", "0.13", "rounded", "proved"),
        ("exp(-10)", "4.540e-5", "rounded", "proved"),
        ("Integral(exp(-x**2), (x, 0, 1))", "0.746824", "rounded", "proved"),
    ],
)
def test_a_printed_number(value, printed, rounding, verdict):
    assert vd.check_printed(value, printed=printed, rounding=rounding, **SLOWLY).verdict == verdict


@pytest.mark.parametrize(
    "call",
    [
        lambda: vd.check(),
        lambda: vd.check("1 == 1", latex="1 = 1"),
        lambda: vd.check(True),
        lambda: vd.check("1 == 1", time_limit=0),
        lambda: vd.check('__import__("os") == 1'),
        lambda: vd.check("().__class__ == 1"),
        lambda: vd.check_steps([]),
        lambda: vd.check_minimum("h**2", at={"k": "0"}, declare={"h": "real"}),
        lambda: vd.check_minimum("h**2", at={"h": "h"}, declare={"h": "real"}),
        lambda: vd.check_minimum("-h**2", at={"h": "1/n"}, declare=AMISE, assume=["h == 1/n"]),
        lambda: vd.check_minimum("h**2 + c_h", at={"h": "0"}, declare={"h, c_h": "real"}),
        lambda: vd.check_printed("1·96", printed="1.96"),
        lambda: vd.check_printed("pi", printed=3.14),
        lambda: vd.check_printed("pi", printed="3.14", rounding="up"),
        lambda: decide_all([], jobs=0),
    ],
)
def test_bad_input(call):
    with pytest.raises(vd.InputError):
        call()


def test_one_mistake_does_not_hide_the_other_verdicts():
    scope = Scope({"x": "real"})
    first, mistake, last = decide_all([Relation(t, scope) for t in ("x == x", "x == xx", "x == 1")], jobs=2, **SLOWLY)
    assert (first.verdict, last.verdict) == ("proved", "refuted")
    assert isinstance(mistake, FormulaError)
    assert mistake.position == 5


class Stuck:
    """Unpickles into one endless call into C, which nothing inside the process can interrupt."""

    def __reduce__(self):
        return pow, (7, 10**4000 * 3**200_000, 10**100_000 + 1)


def test_the_time_limit_kills_the_work_off_the_main_thread():
    pool.start_workers(1)
    process = pool._idle[-1].process
    with ThreadPoolExecutor() as threads:
        (result,) = threads.submit(decide_all, [Stuck()], time_limit=0.3, jobs=1).result(timeout=100)
    assert (result.verdict, result.reason) == ("undecided", "The time ran out.")
    assert process.poll() is not None
    assert vd.check("1 < 2", **SLOWLY).verdict == "proved"


def test_an_interrupt_leaves_no_worker_running(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    pool.start_workers(1)
    process = pool._idle[-1].process
    monkeypatch.setattr(pool, "_receive", interrupt)
    with pytest.raises(KeyboardInterrupt):
        decide_all([Stuck()], jobs=1)
    assert process.poll() is not None


SCRIPT = """
import os, vsderive as vd
print("started")
result = vd.check("Max(a*c, b*c) == c*Max(a, b)", declare={"a, b, c": "real"}, time_limit=120)
print(result.reason, flush=True)
os._exit(0)
"""


def test_an_unguarded_script_runs_once_alike_under_any_hash_seed_and_its_worker_ends_with_it():
    # The worker inherits standard error, so run() returns only once the worker has ended too.
    outputs = [
        subprocess.run(
            [sys.executable, "-"],
            input=SCRIPT,
            env=os.environ | {"PYTHONHASHSEED": seed},
            text=True,
            capture_output=True,
            timeout=100,
        ).stdout
        for seed in ("1", "2")
    ]
    assert outputs[0] == outputs[1]
    assert outputs[0].count("started") == 1
    assert "c = -1" in outputs[0]


def test_a_density_on_the_right_names_the_variable_of_a_proportion():
    declare, posterior = {"r, s, t": "positive", "n": "positive integer"}, "pdf(Poisson(r), n)*pdf(Gamma(s, t), r)"
    assert vd.check(f"{posterior} propto pdf(Gamma(s + n, t + 1), r)", declare=declare).verdict == "proved"
    assert vd.check(f"{posterior} propto pdf(Gamma(s + n, t), r)", declare=declare).verdict != "proved"
