"""The built-in agents that are not learned."""
