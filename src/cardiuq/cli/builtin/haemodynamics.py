"""[model] builtin = "haemodynamics": the circulation, with its flows and filling pressures too."""

from cardiuq.cli.builtin.circulation import Settings

__all__ = ["Settings"]
