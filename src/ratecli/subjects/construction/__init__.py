"""The explicit networks of the paper, which are built and not trained."""
