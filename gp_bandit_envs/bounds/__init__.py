"""What is proved about regret."""
