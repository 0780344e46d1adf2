"""Carry out a study's jobs, here or on a cluster, and store their results.

Only a job's execution imports torch, so a finished run is read without it.
"""
