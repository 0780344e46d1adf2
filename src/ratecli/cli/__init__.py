"""The commands. Only this package prints or exits.

Its modules import the rest of ratecli inside functions, so that `--help` is instant and bad input
is refused before torch loads.
"""
