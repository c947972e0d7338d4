"""Optimise the base Gaussians of one scene against pictures: photos when refining, its own renders when baking."""
