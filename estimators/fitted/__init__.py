"""Density ratios that are fitted: explicit models, and the critics that challenge them."""
