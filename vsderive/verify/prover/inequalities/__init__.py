"""The methods that prove an inequality. Each hands its subgoals back to the search."""
