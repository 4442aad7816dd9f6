"""A comparison of other people's agents, each in a process of its own, so that one may fail."""
