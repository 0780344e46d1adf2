"""What both front ends do: read the request, plan, run, fit and show. Begin at `pipeline.py`."""
