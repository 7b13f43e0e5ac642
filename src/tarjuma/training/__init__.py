"""Training of phrase-based models from corpora. The entry point is `trainer.train`."""
