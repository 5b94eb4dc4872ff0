"""Solvers for the body's electrical and mechanical physics."""
