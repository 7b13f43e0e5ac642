"""Conversion of numbers between the digits of different scripts."""

import unicodedata

import regex

_DIGIT = regex.compile(r"\d")
_ARABIC_SEPARATORS = str.maketrans("٫٬،", ".,,")


def convert_digits(number: str, zero: str) -> str:
    """Return `number` in the digits of the script whose digit zero is `zero`."""
    if unicodedata.bidirectional(zero) != "AN" and zero != "۰":
        number = number.translate(_ARABIC_SEPARATORS)
    return _DIGIT.sub(
        lambda digit: chr(ord(zero) + unicodedata.decimal(digit[0], ord(digit[0]) - ord(zero))),
        number,
    )


def get_zero_digit(number: str) -> str:
    """Return the digit zero in the script of the first digit of `number`; "0" if it has none."""
    digit = next((character for character in number if character.isdecimal()), "0")
    return chr(ord(digit) - int(digit))
