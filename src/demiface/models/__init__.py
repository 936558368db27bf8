"""Model files, the runtime that runs them, and their fingerprints."""
