"""The sums by compiled loops. Importing any of it loads numba. Start reading at `route.py`."""
