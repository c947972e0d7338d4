"""Structure from motion: from photos to cameras and sparse points.

pycolmap and torch each bring an OpenMP runtime, and on macOS a process that loads both aborts. So this folder runs as
a process of its own, which never loads torch. `client`, `exchange` and `advice` are what the caller's process imports.
"""
