import pytest
from pytest import approx


def test_text_gives_results_and_assumptions(vsderive):
    run = vsderive("derive", "nadaraya-watson", "--dim", "p")
    assert run.status == 0
    assert all(word in run.out for word in ("bias =", "h_vs =", "eta_star =", "remainder", "Assumptions"))


def test_latex_steps(vsderive):
    run = vsderive("derive", "density", "--explain", "h_fixed", "--format", "latex")
    assert r"\[ h_{\mathrm{fixed}} = " in run.out


def module(vsderive, *arguments):
    namespace = {}
    exec(vsderive("derive", *arguments, "--format", "python").out, namespace)
    return namespace


def test_python_runs(vsderive):
    code = module(vsderive, "nadaraya-watson", "--kernel", "3/4*(1 - u**2)", "--radius", "1")
    assert code["bias"](f=2, df=3, dm=5, d2m=7, h=0.1) == approx(0.2 * 0.01 * (30 + 14) / 4)
    assert code["variance"](f=2, sigma2=[1, 2], h=0.1, n=100) == approx([0.03, 0.06])


def test_python_for_any_dimension_takes_an_array_of_axes(vsderive):
    code = module(vsderive, "nadaraya-watson", "--dim", "p", "--kernel", "epanechnikov")
    widths = [0.1, 0.2, 0.5]
    bias = code["bias"](f=2, df=[0, 0, 1], dm=[1, 1, 1], d2m=[1, 2, 0], h_axis=widths)
    assert bias == approx(0.2 * (0.01 * 2 + 0.04 * 4 + 0.25 * 2) / 4)
    assert code["variance"](f=2, sigma2=1, h_axis=widths, n=100, p=3) == approx(0.6**3 / 2)


@pytest.mark.parametrize(
    "arguments",
    [
        ["binary"],
        ["avg(Y, a)/avg(1, b)", "--kernel", "epanechnikov"],
        ["density", "--kernel", "1/(exp(u) + 2 + exp(-u))"],
        ["nadaraya-watson", "--dim", "3"],
        ["density", "--dim", "2", "--bandwidth", "full"],
        ["local-linear", "--boundary", "c", "--kernel", "gaussian"],
        ["avg(Y, lambda)/avg(1, 2*lambda)"],
    ],
)
def test_every_generated_function_can_be_called(vsderive, arguments):
    functions = [each for each in module(vsderive, *arguments).values() if hasattr(each, "__wrapped__")]
    assert len(functions) > 5
    for function in functions:
        assert function(*[0.5] * function.__wrapped__.__code__.co_argcount) is not None


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["density", "--dim", "500"], "from 1 to 10"),
        (["density", "--dim", "p", "--order", "4", "--format", "python"], "numeric dimension"),
        (["density", "--boundary", "left"], "boundary"),
        (["avg(Y"], "avg(Y"),
        (["density", "--explain", "hfixed"], "h_fixed"),
    ],
)
def test_bad_input(vsderive, arguments, reason):
    run = vsderive("derive", *arguments)
    assert (run.status, run.out) == (2, "")
    assert reason in run.err
