"""Figures, each as the bytes of a file."""
