"""Measure how fast neural networks converge. Whatever this module does not export is private."""

__version__ = "0.1.0"
__all__ = ["__version__"]
