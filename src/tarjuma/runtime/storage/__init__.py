"""Model files, caches, checkpoints and spill files."""
