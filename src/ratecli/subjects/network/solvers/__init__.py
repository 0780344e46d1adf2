"""What is known of each solver without loading torch. Each has its line in `registry`."""
