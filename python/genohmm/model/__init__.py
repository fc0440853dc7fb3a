"""Models: immutable, validated, and saved as JSON."""
