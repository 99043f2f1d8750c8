"""What is fitted or counted once on a description of W, and read by several methods."""
