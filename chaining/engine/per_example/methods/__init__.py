"""The methods that answer an `OutputQuestion`. `answers.py` lists them."""
