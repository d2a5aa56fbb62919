"""The methods that prove two numbers equal."""
