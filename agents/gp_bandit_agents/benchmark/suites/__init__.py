"""The standard suites: frozen lists of tasks, and one score over them."""
