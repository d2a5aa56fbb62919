import numpy as np
import pytest
from matplotlib import pyplot
from pytest import approx

import vsderive as vd


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


def test_the_variance_of_vs_is_drawn_flat():
    figure = vd.Scenario("(x - 2)**-2", 0.1, "2 - x", {"x": (0, 1)}).plot(["fixed", "vs"], n=32, kernel="epanechnikov")
    fixed, vs = (line.get_ydata() * 16 for line in figure.axes[2].lines)
    assert vs == approx(0.05873742286)
    assert (fixed[0], fixed[-1]) == approx((0.03517141763, 0.07034283525), rel=1e-3)


def test_maps_and_the_curve_over_eta():
    bowl = vd.Scenario("-3*x**2 - 3*y**2", 0.25, "exp(-2*(x**2 + y**2))", dict.fromkeys("xy", (-0.5, 0.5)))
    assert np.ptp(bowl.plot("vs").axes[3].collections[0].get_array()) < 1e-12
    curve, best, fixed = bowl.plot_eta([0, 0.5, 1]).lines
    assert curve.get_ydata() == approx([0.5784773, 0.2931366, 0.5784773])
    assert (best.get_ydata()[0], fixed.get_ydata()[0]) == approx((0.2733039, 0.3178883))


def test_a_rule_with_no_amise_is_named_under_the_rest():
    figure = vd.Scenario(density="exp(-x**2/2)", domain={"x": ("-oo", "oo")}).plot()
    assert len(figure.axes[0].lines) == 2
    assert figure.get_supxlabel().startswith("No vs: the integrated variance")


def test_a_narrow_peak_is_drawn():
    figure = vd.Scenario("x**2", "1 + 9*exp(-((x - 0.7)/1e-5)**2)", domain={"x": (0, 1)}).plot("fixed")
    variance = figure.axes[2].lines[0].get_ydata()
    assert variance.max() > 9 * variance.min()
