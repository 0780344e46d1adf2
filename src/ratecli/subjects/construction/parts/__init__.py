"""The paper's explicit networks, assembled from small blocks into plain dense layers.

docs/constructions.md explains them.
"""
