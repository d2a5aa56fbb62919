"""How each kind of compiled definition turns kernel sums into an estimate and its standard error."""
