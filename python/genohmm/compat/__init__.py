"""Other programs' flags and files, translated to calls of the layers below."""
