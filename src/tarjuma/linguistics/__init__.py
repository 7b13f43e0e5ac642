"""Analysis, generation and lexical resources that any engine may use."""
