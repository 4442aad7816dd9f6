"""Training for `ppo-general`, which scripts/retrain.py runs."""
