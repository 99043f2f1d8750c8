"""Logs of training runs: what they hold, and how they are checked, read and written."""

from chaining.logs.loading import load
from chaining.logs.runs import Runs

__all__ = ["Runs", "load"]
