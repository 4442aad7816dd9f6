"""Ways of drawing a function. Each kernel names the one that serves it."""
