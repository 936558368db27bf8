"""The gallery's SQLite file. docs/gallery.md gives its format."""
