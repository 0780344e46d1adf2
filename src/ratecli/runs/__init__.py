"""Plan the jobs of some experiments, and execute them."""
