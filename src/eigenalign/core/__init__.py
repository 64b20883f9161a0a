"""Kernels, spectra, ridge paths, risk and bounds: arrays in, arrays out."""
