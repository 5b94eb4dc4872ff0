"""What every verb shares: parameters, outputs, the verdict, results and errors."""
