"""Adam for a CPU, as a vector kernel that LLVM compiles.

It is written for each activation, dimension and processor, so nothing is cached on disk. It checks
no bounds: `layout.py` pads every array to whole vectors.
"""
