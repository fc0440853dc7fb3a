"""Files to and from polars and numpy."""
