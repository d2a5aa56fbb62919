"""The parts of a kernel density estimate: the sample as selectors see it, the selectors, evaluation and plots."""
