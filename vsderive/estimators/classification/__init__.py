"""The parts of the kernel classifier: Bayes' rule on class densities, its bandwidth selectors, and plots."""
