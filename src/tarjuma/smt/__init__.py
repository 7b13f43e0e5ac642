"""Statistical machine translation algorithms on integer ids."""
