"""`Model`, the whole way from an image to a decision, with its thresholds and its file."""
