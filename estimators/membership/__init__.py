"""What the outputs of many examples tell of their membership, from few runs."""
