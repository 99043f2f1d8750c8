"""Worked studies: the demo, and the papers' examples. Import each from its own module."""
