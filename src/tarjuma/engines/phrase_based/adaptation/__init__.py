"""Online adaptation: a dynamic phrase table built from corrections."""
