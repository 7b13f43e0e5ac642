"""The results of checking a translation. Field names are JSON keys."""

from dataclasses import dataclass

_MAX_DISPLAYED_LENGTH = 60


def quote_excerpt(text: str) -> str:
    """Return the start of `text` in quotes, on one line and without control characters."""
    text = " ".join(text.split())
    if len(text) > _MAX_DISPLAYED_LENGTH:
        text = f"{text[:_MAX_DISPLAYED_LENGTH].rstrip()}…"
    return '"{}"'.format("".join(c if c >= " " else repr(c)[1:-1] for c in text))


@dataclass(frozen=True)
class Finding:
    """A probable translation error, with the value that each side has, or "" if it has none."""

    # polarity, quantity, placeholder, tag, glossary, untranslated, omitted, inconsistent or format
    check: str
    message: str
    source: str
    target: str

    def __str__(self) -> str:
        source, target = (quote_excerpt(v) if v else "none" for v in (self.source, self.target))
        return f"{self.check}: {self.message}: source {source}, translation {target}"


@dataclass(frozen=True)
class LineFinding(Finding):
    """A finding in a file, or in a list of pairs."""

    line: int  # from 1

    def __str__(self) -> str:
        return f"line {self.line}: {super().__str__()}"
