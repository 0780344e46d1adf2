"""The commands. They parse, call, print and exit.

Its modules import the rest of ratecli inside functions, so that `--help` is instant and bad input
is refused before torch loads.
"""
