"""What is to be fitted, on which points, how its error is measured, and what theory expects."""
