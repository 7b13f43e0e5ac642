"""Rule-based and statistical transliteration."""
