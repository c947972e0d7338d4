"""The CUDA pass: the shared maths, one thread a Gaussian, then one thread block a tile."""
