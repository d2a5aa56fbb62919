"""The bandwidth with the least mean squared error of a jump, by the pilots of Calonico, Cattaneo and Titiunik (2014).

The bias of a line's jump depends on the curvature on each side. A quadratic estimates that, whose own bandwidth needs
a cubic, whose bandwidth needs a quartic through all the data. Each balances its bias against its variance.
"""

from collections.abc import Callable, Sequence

import numpy as np

from vsderive.estimators.jumps.sides import Polynomial, Side
from vsderive.generated import pointwise

_STAGES = ((3, 3), (2, 2), (1, 0))  # the degree of each fit, and the coefficient that is wanted of it
_GLOBAL_DEGREE = 4
_ROWS_FOR_GLOBAL_FIT = 100_000  # it only starts the chain, so it need not be precise
# An estimated bias can be near 0 by chance, which would give a huge bandwidth. So this many times the estimate's
# variance is added to its square, as Imbens and Kalyanaraman (2012) propose.
_REGULARISATION = 3.0

Variance = Callable[[Side, Polynomial, np.ndarray], float]
"""Of the sum of one side's scores: the influence of each row times its residual."""


def best_bandwidths(
    sides: Sequence[Side], reference: float, contrast: np.ndarray, variance: Variance
) -> tuple[float, float]:
    """For the jump in contrast @ responses, and for its bias. Variances are measured at `reference`, and scaled."""
    reach = min(sides[0].kernel.shape.radius, 2.0)
    widest = 1.05 * max(side.extent for side in sides) / reach
    if min(len(side.nearest_places) for side in sides) <= _GLOBAL_DEGREE + 1:
        return widest, widest
    narrowest = 1.05 * max(side.nearest_places[:10][-1] for side in sides) / reach
    unit = float(np.clip(reference, narrowest, widest))

    def leading_coefficients(h: Sequence[float], degree: int) -> np.ndarray:
        """Of the highest power of distance/unit, on each side."""
        pairs, most = zip(sides, h, strict=True), _ROWS_FOR_GLOBAL_FIT if degree == _GLOBAL_DEGREE else None
        return np.array(
            [contrast @ side.coefficients(own, degree, most)[:, -1] * (unit / own) ** degree for side, own in pairs]
        )

    leading = leading_coefficients([1.05 * side.extent / reach for side in sides], _GLOBAL_DEGREE)
    leading_variances, chosen = np.zeros(2), []
    for degree, wanted in _STAGES:
        fits = [side.polynomial(unit, degree, wanted) for side in sides]
        scores = [fit.influence * (contrast @ fit.residuals) for fit in fits]
        variances = np.array([variance(*each) for each in zip(sides, fits, scores, strict=True)])
        # Distances run the other way on the left, so the odd coefficients of a smooth curve change their sign there.
        biases = np.array([fit.bias for fit in fits]) * [-((-1.0) ** wanted), 1.0]
        squared_bias = (biases @ leading) ** 2 + _REGULARISATION * (biases**2 @ leading_variances)
        with np.errstate(all="ignore"):
            best = pointwise.optimal_bandwidth(squared_bias, variances.sum(), 1.0, degree + 1 - wanted, 2 * wanted + 1)
        h = float(np.clip(np.nan_to_num(unit * best, nan=widest), narrowest, widest))
        chosen.append(h)
        if wanted:
            leading, leading_variances = (
                leading_coefficients([h, h], degree),
                variances * (unit / h) ** (2 * wanted + 1),
            )
    # The pilot that is best for the bias leaves enough of it to spoil an interval. One equal to h does not, but widens
    # the interval by a third. This lies halfway.
    return chosen[-1], (chosen[-1] * max(chosen[-2:])) ** 0.5
