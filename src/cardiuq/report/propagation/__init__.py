"""The sections of a propagation study's report."""
