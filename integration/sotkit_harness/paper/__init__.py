"""`sotkit report`: a paper's tables, figures and videos, from stored results."""

from sotkit_harness.paper.command import report

__all__ = ["report"]
