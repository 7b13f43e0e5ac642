"""Translation options for out-of-vocabulary (OOV) words."""
