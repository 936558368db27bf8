"""What a template holds besides its embeddings: the conditions of its photo, and the patches for DICW."""
