"""Photos and tables, in and out."""
