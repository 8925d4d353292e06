"""The moves of "aft+", one to a file, and the mathematics that they share."""
