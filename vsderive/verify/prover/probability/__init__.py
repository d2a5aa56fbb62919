"""Goals with expectations or distributions in them. No other method may see those.

`algebra` reduces each expectation to moments, with `samples`, `monomials`, `integration` and `vectors`. The methods
then hand on a goal in `unknowns`.
"""
