"""The CPU pass: project 16 Gaussians at a time, file them under tiles, then sort and blend each tile in cache."""
