"""Where the manual of 0.1.0 has `read_scores`."""
