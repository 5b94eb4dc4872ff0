"""Meshes, their checks, operators and poses, and the phantom."""
