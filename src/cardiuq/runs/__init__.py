"""Evaluating a model: outside simulators, the run store and executors."""
