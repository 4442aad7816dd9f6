"""Training an RL baseline, scoring it on held-out episodes, and saving it."""
