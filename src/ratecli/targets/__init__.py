"""The functions to be learnt: families, expressions and users' own."""
