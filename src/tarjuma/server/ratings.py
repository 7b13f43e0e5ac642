"""The sentences of the manual evaluation and their ratings, in a SQLite file."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.permissions import PRIVATE, create_private_directory
from tarjuma.runtime.storage.sqlite import open_transaction
from tarjuma.server.limits import HttpError
from tarjuma.server.model_registry import Direction
from tarjuma.server.openapi import publish_as

MAX_SENTENCES = 50_000  # per direction
RATINGS = range(4)

_SCHEMA = """CREATE TABLE IF NOT EXISTS sentences (
    id INTEGER PRIMARY KEY AUTOINCREMENT, source_language TEXT, target_language TEXT, domain TEXT,
    source TEXT, translation TEXT, rating INTEGER,
    UNIQUE (source_language, target_language, domain, source, translation))"""
_FROM_DIRECTION = "FROM sentences WHERE source_language = ? AND target_language = ?"


@publish_as("Sentence")
class ReviewSentence(TypedDict):
    id: int
    domain: str
    source: str
    translation: str
    rating: int | None


@publish_as("Total")
class RatingTotal(TypedDict):
    domain: str | None  # None for the total over all domains
    sentences: int
    counts: list[int]  # indexed by rating
    mean: float | None
    good: float | None  # the fraction of the ratings that are 2 or 3


def _create_total(domain: str | None, sentence_count: int, *counts: int) -> RatingTotal:
    rated_count = sum(counts)
    rating_sum = sum(rating * count for rating, count in enumerate(counts))
    return RatingTotal(
        domain=domain,
        sentences=sentence_count,
        counts=list(counts),
        mean=round(rating_sum / rated_count, 3) if rated_count else None,
        good=round(sum(counts[2:]) / rated_count, 4) if rated_count else None,
    )


class RatingStore:
    """The ratings file at `path`. Each call opens a connection, and a change is durable."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()

    @contextmanager
    def _connect(self, write_lock: bool) -> Iterator[sqlite3.Connection]:
        try:
            create_private_directory(self._path.parent)
            with open_transaction(
                self._path, write_lock=write_lock, permissions=PRIVATE
            ) as connection:
                connection.row_factory = sqlite3.Row
                connection.execute(_SCHEMA)
                yield connection
        except (sqlite3.OperationalError, OSError) as error:
            raise TarjumaError(
                f"Cannot store ratings in {self._path}: {getattr(error, 'strerror', error)}. "
                "Set TARJUMA_DATA to a directory that the server can write to."
            ) from error

    def _fetch_rows(self, query: str, *values: object) -> list[Any]:
        if not self._path.exists():
            return []
        with self._connect(write_lock=False) as connection:
            return connection.execute(query, values).fetchall()

    def _execute_many(self, statement: str, rows: Iterable[tuple[object, ...]]) -> int:
        """Execute `statement` with each of `rows`, and return the count of changed rows."""
        with self._connect(write_lock=True) as connection:
            return connection.executemany(statement, rows).rowcount

    def add_sentences(self, direction: Direction, domain: str, pairs: list[tuple[str, str]]) -> int:
        """Add (source, translation) `pairs` to `domain`, and return how many were new.

        A pair that is already stored keeps its rating.
        """
        if self.compute_totals(direction)[-1]["sentences"] + len(pairs) > MAX_SENTENCES:
            raise HttpError(
                413,
                f"A direction can have at most {MAX_SENTENCES:,} sentences under review. "
                "Export and remove a domain.",
            )
        statement = "INSERT OR IGNORE INTO sentences VALUES (NULL, ?, ?, ?, ?, ?, NULL)"
        return self._execute_many(statement, [(*direction, domain, *pair) for pair in pairs])

    def set_rating(self, sentence_id: int, rating: int) -> None:
        """Store `rating` for `sentence_id`, or raise HttpError(404) if there is no such id."""
        statement = "UPDATE sentences SET rating = ? WHERE id = ?"
        if not self._execute_many(statement, [(rating, sentence_id)]):
            raise HttpError(404, "No sentence under review has this id.")

    def remove_domain(self, direction: Direction, domain: str) -> int:
        """Delete the sentences of `domain`, and return their count."""
        statement = f"DELETE {_FROM_DIRECTION} AND domain = ?"
        return self._execute_many(statement, [(*direction, domain)])

    def list_sentences(
        self, direction: Direction, domain: str = "", offset: int = 0, limit: int = -1
    ) -> list[ReviewSentence]:
        """Return a page of sentences in insertion order. An empty `domain` selects all domains."""
        query = (
            f"SELECT id, domain, source, translation, rating {_FROM_DIRECTION} "
            "AND ? IN ('', domain) ORDER BY id LIMIT ? OFFSET ?"
        )
        rows = self._fetch_rows(query, *direction, domain, limit, offset)
        sentences: list[Any] = list(map(dict, rows))
        return sentences

    def compute_totals(self, direction: Direction) -> list[RatingTotal]:
        """Return the total of each domain of `direction`, followed by the overall total."""
        count_columns = ", ".join(f"sum(rating IS {rating})" for rating in RATINGS)
        query = f"SELECT domain, count(*), {count_columns} {_FROM_DIRECTION} GROUP BY domain"
        rows = self._fetch_rows(query, *direction)
        sums = [sum(row[column] for row in rows) for column in range(1, 2 + len(RATINGS))]
        return [*(_create_total(*row) for row in rows), _create_total(None, *sums)]
