"""Normal forms, branches and cases, and continuity: all that needs no limiting process."""
