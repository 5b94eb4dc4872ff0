"""Fitting any model to targets."""
