"""The regressor, classifier and density estimator, and the rules that choose their bandwidths."""
