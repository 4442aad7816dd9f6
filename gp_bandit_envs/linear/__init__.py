"""Games in which an arm's mean is linear in features or in a context."""
