"""What can be measured: a network, a model or a construction on a problem, or a command.

The files named `*_job.py` do a subject's work. They load torch, so only a running job imports them.
"""
