"""The parts of `KernelRegressor`: the smoother, its bandwidth rules, its errors and its plots."""
