"""From a database to exact error rates, a tile of distances at a time."""
