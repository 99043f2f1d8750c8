"""Estimates from the distances to nearest neighbours."""
