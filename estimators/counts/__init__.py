"""Estimates from tables of counts, and the choice of when to count."""
