from palmtorch.metrics.scorefiles.scored import read_scores

__all__ = ["read_scores"]
