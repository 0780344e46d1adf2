"""A user's program as a subject."""
