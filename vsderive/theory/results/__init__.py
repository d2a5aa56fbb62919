"""From the leading bias and variance to risks, bandwidths and the best constants."""
