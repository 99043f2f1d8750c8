"""Upper ends that hold for every learner."""
