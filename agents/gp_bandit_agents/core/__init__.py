"""What every agent shares: an agent holds parameters, and makes players."""
