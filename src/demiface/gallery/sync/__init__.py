"""Making a gallery match a staff list."""
