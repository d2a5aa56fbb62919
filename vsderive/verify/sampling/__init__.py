"""Seeded points that the declarations and assumptions seem to allow. Whoever rests a verdict on one must confirm it."""
