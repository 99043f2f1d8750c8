"""The test bed of learners with many weights, each with its true bounds."""
