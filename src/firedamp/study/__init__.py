"""From a table to a validated model and its results."""
