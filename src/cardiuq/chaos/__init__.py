"""Orthonormal polynomials, index sets, designs, fits and statistics: arrays in, arrays out."""
