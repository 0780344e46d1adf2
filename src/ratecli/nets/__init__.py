"""Dense networks and their trainers. Nothing here knows of studies, jobs or exponents.

`search.train` takes a `Setup`: some points, a network's shape and the settings of its training.
`setup.py`, `solvers.py` and `losses.py` load no torch, so that work can be planned without it.
"""
