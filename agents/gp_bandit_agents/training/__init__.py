"""`train`: the recipes, and the runs that follow them."""
