"""Running fast: Numba kernels, SIMD, threads, clusters and BLAS."""
