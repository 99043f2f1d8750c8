"""From a learner and a data set to a log of runs."""

from chaining.collecting.collector import collect
from chaining.collecting.recorder import Recorder, Run

__all__ = ["Recorder", "Run", "collect"]
