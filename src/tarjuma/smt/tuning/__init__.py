"""Feature weight tuning by batch MIRA."""
