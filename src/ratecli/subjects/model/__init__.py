"""Models other than our networks: two classical baselines, and a user's own."""
