"""What every result can do: print, export and plot."""


class Result:
    """A base for frozen dataclasses that `chaining.output` knows how to show."""
