"""The parts of the pages of calibrations."""
