"""Inference through JAX and NumPyro, which only the extra `bayes` installs."""
