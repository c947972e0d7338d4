"""Train a view head across scenes, against photos that the base never saw."""
