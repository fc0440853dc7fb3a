"""Statistics that compare a result with an annotation."""
