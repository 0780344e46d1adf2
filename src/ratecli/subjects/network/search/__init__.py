"""How each solver looks for the best network of a task."""
