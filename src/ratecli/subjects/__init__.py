"""What can be measured. Each kind has its line in `registry`."""
