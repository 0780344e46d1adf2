"""The dense network, its norm balls, devices, and saving."""
