"""An estimator as a series in its bandwidths, with exact coefficients.

A series is computed only as far as its first term that is not zero, so a cancellation needs no announcing.

An average      What it holds is expanded about its limit at the observation's own place. Each term's conditional
                mean is then an unknown function of that place, and Taylor's theorem applies under the integral.
A kink          Steps and their derivatives, whose conditional means are the conditional distribution and density.
A root          The limit is solved for, or else named. Each later order is one linear system.
The variance    The influence function, by the chain rule. An inner estimate adds a convolution of kernels, and a
                root the inverse of its Jacobian.
A gamma kernel  Laplace's method makes it, and its kin, a Gaussian kernel times a series.
"""
