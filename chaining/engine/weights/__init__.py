"""Bounds on the weights: from a view of the runs to a divergence for each level of a net."""
