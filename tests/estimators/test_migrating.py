"""Each row of the manual's conversion table gives the other library's curve."""

import shutil
import subprocess

import numpy as np
import pytest
from pytest import approx
from scipy.stats import gaussian_kde
from sklearn.neighbors import KernelDensity

import vsderive as vd

random = np.random.default_rng(0)
XY = random.multivariate_normal([0, 0], [[4, 1], [1, 1]], 200)
X, y = XY[:, :1], XY[:, 1]
QUERIES = np.linspace(-3, 3, 25)[:, None]


def pdf(h, kernel="gaussian"):
    return vd.KernelDensity(h, kernel).fit(X).pdf(QUERIES)


def regression(h, kernel="gaussian", degree=0):
    return vd.KernelRegressor(h, kernel, degree=degree).fit(X, y).predict(QUERIES)


def test_scipy():
    assert pdf(0.3 * X.std(ddof=1)) == approx(gaussian_kde(X.T, 0.3)(QUERIES.T))
    theirs = gaussian_kde(XY.T)
    assert vd.KernelDensity(np.linalg.cholesky(theirs.covariance)).fit(XY).pdf(XY) == approx(theirs(XY.T))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("gaussian", "gaussian"), ("tophat", "uniform"), ("linear", "triangular"), ("epanechnikov", "epanechnikov")],
)
def test_scikit_learn(theirs, ours):
    assert np.log(pdf(0.8, ours)) == approx(KernelDensity(bandwidth=0.8, kernel=theirs).fit(X).score_samples(QUERIES))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("gau", "gaussian"),
        ("uni", "uniform"),
        ("tri", "triangular"),
        ("epa", "epanechnikov"),
        ("biw", "biweight"),
        ("triw", "triweight"),
    ],
)
def test_statsmodels_univariate(theirs, ours):
    fit = pytest.importorskip("statsmodels.nonparametric.kde").KDEUnivariate(X[:, 0])
    fit.fit(kernel=theirs, bw=0.8, fft=False)
    assert vd.KernelDensity(0.8, ours).fit(X).pdf(fit.support[:, None]) == approx(fit.density)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_statsmodels_multivariate():
    nonparametric = pytest.importorskip("statsmodels.nonparametric.api")
    theirs = nonparametric.KDEMultivariate(XY, "cc", bw=[0.8, 0.3])
    assert vd.KernelDensity([0.8, 0.3]).fit(XY).pdf(XY) == approx(theirs.pdf(XY))
    chosen = nonparametric.KDEMultivariate(X, "c", bw="cv_ml").bw
    assert vd.KernelDensity("mlcv").fit(X).bandwidth_ == approx(chosen, rel=1e-3)
    for degree, name in enumerate(["lc", "ll"]):
        assert regression(0.8, degree=degree) == approx(nonparametric.KernelReg(y, X, "c", name, [0.8]).fit(QUERIES)[0])


IN_R = {
    "density(x, bw=.8, n=2^15)": lambda: pdf(0.8),
    "density(x, bw=.8, kernel='epanechnikov', n=2^15)": lambda: pdf(0.8 * 5**0.5, "epanechnikov"),
    "density(x, bw=.8, kernel='biweight', n=2^15)": lambda: pdf(0.8 * 7**0.5, "biweight"),
    "density(x, bw=.8, kernel='triangular', n=2^15)": lambda: pdf(0.8 * 6**0.5, "triangular"),
    "density(x, bw=.8, kernel='rectangular', n=2^18)": lambda: pdf(0.8 * 3**0.5, "uniform"),
    "KernSmooth::bkde(x, bandwidth=.8, gridsize=2^13)": lambda: pdf(0.8),
    "KernSmooth::bkde(x, 'epanech', bandwidth=.8, gridsize=2^13)": lambda: pdf(0.8, "epanechnikov"),
    "KernSmooth::locpoly(x, y, bandwidth=.8, gridsize=2^12)": lambda: regression(0.8, degree=1),
    "ksmooth(x, y, 'normal', 2, x.points=q)": lambda: regression(0.3707 * 2),
    "ksmooth(x, y, 'box', 2, x.points=q)": lambda: regression(2 / 2, "uniform"),
}


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("call", IN_R)
def test_r(call):
    script = f"""
        if (!requireNamespace("KernSmooth", quietly=TRUE)) quit()
        rows <- read.table(file("stdin")); x <- rows[[1]]; y <- rows[[2]]; q <- seq(-3, 3, length.out=25)
        curve <- {call}
        cat(approx(curve$x, curve$y, q)$y)"""
    table = "".join(f"{a} {b}\n" for a, b in XY)
    printed = subprocess.run(["Rscript", "-e", script], input=table, capture_output=True, text=True, check=True).stdout
    if not printed:
        pytest.skip("R has no KernSmooth")
    assert IN_R[call]() == approx(np.array(printed.split(), dtype=float), abs=1e-3)
