"""What every compiled kernel stands on: the SIMD type, the decorators and the thread pool."""
