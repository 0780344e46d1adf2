"""Initial weights and solvers. A solver takes a network of x in [0,1]^d and returns another."""
