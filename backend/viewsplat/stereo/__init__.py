"""The `stereo` method: photos, cameras, depth, Gaussians, View MLPs, refinement."""
