"""What the theory says: exponents for an experiment, and the bounds behind them."""
