"""The methods that answer a `Question` about outputs. `answers.py` lists them."""
