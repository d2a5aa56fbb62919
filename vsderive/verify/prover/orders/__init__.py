"""The methods for remainders and for convergence."""
