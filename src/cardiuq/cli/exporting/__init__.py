"""What `cardiuq export` writes for other programs."""
