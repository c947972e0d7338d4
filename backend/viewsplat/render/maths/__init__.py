"""The per-Gaussian maths, written once as scalar functions for both devices.

A `Real` is one float32 on the GPU and 16 on the CPU, so these functions choose with `where` and branch
only on what is the same for all Gaussians. Numbers must be float32: an integer would make the GPU use doubles.
"""
