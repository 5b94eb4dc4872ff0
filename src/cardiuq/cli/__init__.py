"""Study files and commands."""
