"""Ever finer descriptions of a hypothesis, through which a chain can be led."""
