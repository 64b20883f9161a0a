"""Kernels as values that add, multiply and scale, and the fitting of their parameters."""
