"""Checks, labels, cells, features and threads: what every estimator does to its arrays."""
