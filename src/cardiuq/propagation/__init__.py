"""Uncertainty through any model."""
