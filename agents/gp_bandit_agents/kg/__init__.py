"""The knowledge-gradient family."""
