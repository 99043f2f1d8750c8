"""Learners that are not a sum over their data, each with the true dependence of W on one point.

Every module here that defines a tuple `LEARNERS` adds to the test bed.
"""

from importlib import import_module
from pkgutil import iter_modules

from toys.learners import held_out
from toys.learners.learner import Learner
from toys.learners.truth import Truth

LEARNERS: dict[str, Learner] = {
    learner.name: learner
    for module in iter_modules(__path__)
    for learner in getattr(import_module(f"{__name__}.{module.name}"), "LEARNERS", ())
}
# A learner that has changed a method is no longer held out.
HELD_OUT = frozenset(learner.name for learner in held_out.LEARNERS) - {"perceptron"}

__all__ = ["HELD_OUT", "LEARNERS", "Learner", "Truth"]
