"""Classic rules, most of them for arms."""
