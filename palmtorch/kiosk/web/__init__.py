"""The touch page and the operator's pages, each on a loopback port of its own."""
