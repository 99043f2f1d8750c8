"""The methods. Each maps a `Question` to a bracket, or to a refusal."""
