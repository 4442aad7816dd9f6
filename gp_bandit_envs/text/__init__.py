"""Games in words, for language models."""
