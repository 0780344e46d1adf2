"""The Python API. Only what `ratecli` itself exports is public."""
