"""PAC-Bayes bounds, which hold with probability 1 − δ for one training run.

They are one-sided, and bound the posterior's mean of test loss minus training loss.
"""

from chaining.pacbayes.chained import chained_bound, closed_bound, net_bound
from chaining.pacbayes.posteriors import Gaussian, level_kl, unchained_kl
from chaining.pacbayes.unchained import kl_bound, unchained_bound

__all__ = [
    "Gaussian",
    "chained_bound",
    "closed_bound",
    "kl_bound",
    "level_kl",
    "net_bound",
    "unchained_bound",
    "unchained_kl",
]
