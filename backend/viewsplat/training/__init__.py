"""Train the view head on folders of photos, across scenes, against photos that the base never saw."""
