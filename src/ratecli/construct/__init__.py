"""The paper's explicit networks, assembled from small blocks into plain dense layers.

docs/theory.md explains them.
"""
