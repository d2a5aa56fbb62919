"""The rule "cv": the constant bandwidth with the least loss on held-out rows."""

from vsderive.errors import InputError
from vsderive.estimators.fit import Fit
from vsderive.estimators.rules.multiples import best_multiple
from vsderive.estimators.rules.pilots import design_density
from vsderive.estimators.selection import Selection
from vsderive.records import CompiledEstimator


class CrossValidation:
    def choose(self, fit: Fit) -> Selection:
        if fit.has_loss:
            return best_multiple(fit)
        compiled = fit.compiled
        if isinstance(compiled, CompiledEstimator) and compiled.asymptotics and len(compiled.averages) == 1:
            (average,) = compiled.averages
            if compiled.asymptotics.target == "density" and not (average.power or average.factor):
                return Selection(design_density(fit.data, fit.kernel).h / average.scale)
        raise InputError(
            "'cv' needs an estimate that held-out rows can score, such as a conditional mean, and this is none; "
            "use 'plugin', 'var', 'vs' or 'vs-exact', which work from its derived bias and variance"
        )
