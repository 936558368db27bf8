"""Reading people's pooled templates from a gallery's file, and storing them there in blocks."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

import numpy as np

from demiface.errors import GalleryError
from demiface.gallery.store import pooled_blocks
from demiface.gallery.store.people import day_of
from demiface.gallery.store.records import Stale, Store
from demiface.models.fingerprints import fingerprint
from demiface.pipeline import Recipe
from demiface.scoring.space import pooled
from demiface.template import conditions
from demiface.template.conditions import Cover
from demiface.template.pooled import Records

_PHOTOS_AT_ONCE = 2048


class Pooling:
    """The pooled templates of one version of a gallery's templates, as this recipe scores them.

    Create it before a transaction starts, because the recipe's reference is slow to build the first time.
    """

    def __init__(self, store: Store, recipe: Recipe) -> None:
        self._store, self._reference, version = store, recipe.reference, store.state().version
        if version.fingerprint != recipe.template_fingerprint:
            raise Stale
        self.version = version.id
        nobody, width = np.zeros(0, int), len(Cover) * self._reference.embeddings.shape[1] + conditions.COUNT
        self._no_records = pooled(self._reference, nobody, nobody, np.zeros((0, width), np.float32))
        self._fingerprint = fingerprint(recipe.scoring_fingerprint, self._no_records.dtype.descr)

    def of_everyone(self, connection: sqlite3.Connection) -> Iterator[Records]:
        """Everyone's record, in pieces and in order of id."""
        yield self._no_records
        for block in pooled_blocks.occupied(connection):
            yield self._of_block(connection, block)

    def from_templates(self, people: Sequence[int]) -> Records:
        """The records of the people with these ids. A person who has no template gets no record."""
        owned = self._store.owners(self.version, people)
        _, owners, counts = np.unique(owned[:, 1], return_inverse=True, return_counts=True)
        # The templates are read in groups to limit the memory. One person's are all in the same group.
        groups = (counts.cumsum() // _PHOTOS_AT_ONCE)[owners]
        pieces = [self._no_records]
        for group in np.unique(groups):
            these = owned[groups == group]
            ((_, rows),) = self._store.vectors(self.version, these, len(these))
            pieces.append(pooled(self._reference, these[:, 0], these[:, 1], rows))
        records = np.concatenate(pieces)
        ids = records["id"].tolist()
        expiry = {person.id: person.expires for person in self._store.expiring(ids)}
        records["last_day"] = [(day_of(expiry.get(person)) or date.max).toordinal() for person in ids]
        return records

    def write_blocks(self, blocks: Sequence[int] | None = None) -> None:
        """Write those of these blocks that are due, or all that are.

        The blocks only save time, so this gives up if the file is read-only, full or busy.
        """
        database, key = self._store.database, (self.version, self._fingerprint)
        with suppress(GalleryError, Stale):
            with database.reading() as connection:
                wanted = pooled_blocks.occupied(connection) if blocks is None else blocks
                due = [block for block in wanted if pooled_blocks.is_due(connection, block, *key)]
            for block in due:
                with database.writing(derived=True, wait=False) as connection:
                    if self._store.state().version.id != self.version:
                        return
                    pooled_blocks.write(connection, block, *key, self._of_block(connection, block))

    def _of_block(self, connection: sqlite3.Connection, block: int) -> Records:
        stored = pooled_blocks.read(connection, block, self.version, self._fingerprint)
        if stored is None:
            return self.from_templates(pooled_blocks.people_of(block))
        records = np.frombuffer(stored.records, self._no_records.dtype)
        if stored.blanked:
            is_blank = records["photo_count"] == 0
            changed = self.from_templates(records["id"][is_blank].tolist())
            records = np.concatenate([records[~is_blank], changed])
            records = records[records["id"].argsort()]
        return records
