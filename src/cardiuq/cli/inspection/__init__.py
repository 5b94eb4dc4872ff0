"""What `cardiuq check` finds in each kind of file."""
