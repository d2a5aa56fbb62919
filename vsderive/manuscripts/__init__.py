"""Check a manuscript as it is written. `sources` reads its files."""
