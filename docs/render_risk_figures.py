"""Draw the figures of tables.md and simulations.md: python docs/render_risk_figures.py (about two minutes)."""

from pathlib import Path

from matplotlib import pyplot

import vsderive as vd

IMAGES = Path(__file__).parent / "images"
SIZES = [100, 300, 1000, 3000, 10_000, 30_000, 100_000]


def convergence() -> None:
    scenario = vd.Scenario("sin(2*pi*x)", "0.1*(1 + x/2)", "exp(-x)", {"x": (0, 1)})
    ax = None
    for drawn_on, where, line in (({"x": (-0.6, 1.6)}, "drawn on (-0.6, 1.6)", "-"), (None, "drawn on (0, 1)", "--")):
        for rule in ("fixed", "vs"):
            runs = scenario.simulate(vd.KernelRegressor(degree=0), SIZES, 400, rule=rule, drawn_on=drawn_on, level=None)
            ax = runs.plot(ax, label=f"{rule}, {where}", linestyle=line)
            print(rule, where, *(f"{run.mise.ratio:.2f}" for run in runs))
    pyplot.savefig(IMAGES / "risk-convergence.png", dpi=100)


def rules() -> None:
    line = vd.Scenario("sin(2*pi*x)", "(0.2 + 0.4*x)**2", "exp(-(x - 0.5)**2/(2*0.35**2))", {"x": (0, 1)})
    line.plot(n=500).savefig(IMAGES / "risk-rules.png", dpi=90)
    square = vd.Scenario("sin(2*pi*x) + y", 0.25, "exp(-2*(x**2 + y**2))", dict.fromkeys("xy", (-0.5, 0.5)))
    square.plot(n=500).savefig(IMAGES / "risk-maps.png", dpi=70)
    square.plot_eta().figure.savefig(IMAGES / "risk-eta.png", dpi=90)


if __name__ == "__main__":
    rules()
    convergence()
