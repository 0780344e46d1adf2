"""The fused engine: depth 2 on the CPU, in one compiled loop."""
