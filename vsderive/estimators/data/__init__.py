"""The training data, and all that is known of them: scales, ties, isolated rows, weights and groups."""

from vsderive.estimators.data.sample import HUGE_SAMPLE, Sample, make_sample
from vsderive.estimators.data.scales import quantiles, sampled_rows
from vsderive.estimators.data.training import Data

__all__ = ["HUGE_SAMPLE", "Data", "Sample", "make_sample", "quantiles", "sampled_rows"]
