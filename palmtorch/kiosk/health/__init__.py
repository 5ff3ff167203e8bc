"""Finding faults, and telling the operator of them."""
