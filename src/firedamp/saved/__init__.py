"""The saved model: its guard, decision and verdict, its answers for a file, and its own file."""
