"""Estimators of dependence: arrays in, a divergence out.

Importing this package loads only numpy. SciPy and POT are loaded where they are first needed.
"""

from estimators.counts.tables import column_mutual_information
from estimators.information import (
    cell_mutual_information,
    chi_squared,
    lautum_information,
    mutual_information,
    power_information,
    total_variation,
)
from estimators.result import CellEstimate, Estimate
from estimators.transport import METRICS
from estimators.wasserstein import cell_wasserstein, wasserstein_information

__all__ = [
    "METRICS",
    "CellEstimate",
    "Estimate",
    "cell_mutual_information",
    "cell_wasserstein",
    "chi_squared",
    "column_mutual_information",
    "lautum_information",
    "mutual_information",
    "power_information",
    "total_variation",
    "wasserstein_information",
]
