"""From scores to error rates and their intervals. It knows nothing of images or methods."""
