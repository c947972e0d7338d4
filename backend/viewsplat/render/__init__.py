"""Scenes to frames, on the CPU and on CUDA."""
