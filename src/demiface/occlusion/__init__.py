"""Finding what covers a face."""
