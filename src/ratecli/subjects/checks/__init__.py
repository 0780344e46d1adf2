"""The warnings about how a curve's errors came about, and what they advise."""

from ratecli.subjects.checks import common, depth, rows, training  # which declare their rules
from ratecli.subjects.checks.declaring import CHECKS, check, evidence_columns

__all__ = ["CHECKS", "check", "common", "depth", "evidence_columns", "rows", "training"]
