"""Makes the decoder translate each negation once, with its own verb, and invent none."""
