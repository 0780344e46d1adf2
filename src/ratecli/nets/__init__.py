"""Dense networks and their trainers. Nothing here knows of studies or jobs.

`search.train` takes a `Setup`: some points, a network's shape and the settings of its training.
`setup.py`, `cost.py`, `widths.py`, `losses.py` and `solvers/` load no torch, so that work can be
planned without it.
"""
