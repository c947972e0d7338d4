"""The CUDA pass: the shared maths with one thread a Gaussian, then one block of threads a tile."""
