"""The fused engine on CUDA. Only this package imports Triton."""
