"""Workers, here or on a cluster, and the folder in which their results are stored."""
