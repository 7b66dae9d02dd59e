"""Runs a model over a stream of edits, in order, while the stream is still being read."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from sptx_annotate.alleles.alignment import Comparison, Track, align
from sptx_annotate.alleles.edits import Edit
from sptx_annotate.alleles.windows import Haplotype, haplotypes, tiles
from sptx_annotate.genome.reference import Reference
from sptx_annotate.runtime.model import Model

Item = TypeVar("Item")
Request = tuple[Edit, int]
"""An edit, and the strand on which to read it."""

_CHUNKS_AHEAD = 3
_IDLE_ITEMS = 64
"""Bounds the items in memory where few of them need the model."""


class _Plan(NamedTuple):
    request: Request
    bases: tuple[Haplotype, Haplotype]
    parts: list[list[tuple[int, slice]]]
    """For REF and for ALT: the windows, by number, and the rows to take from each."""


class _Chunk(Generic[Item]):
    def __init__(self) -> None:
        self.items: list[tuple[Item, list[_Plan]]] = []
        self.windows: dict[bytes, int] = {}
        """Numbers each distinct window, so alleles and genes share the passes they can."""


class Comparer:
    def __init__(self, model: Model, reference: Reference, reach: int) -> None:
        self._model, self._reference, self._reach = model, reference, reach
        self._geometry = model.manifest.geometry(reach)

    def compare(
        self, items: Iterable[Item], requests: Callable[[Item], Sequence[Request]]
    ) -> Iterator[tuple[Item, list[Comparison]]]:
        return chain.from_iterable(self.in_chunks(items, requests))

    def in_chunks(
        self, items: Iterable[Item], requests: Callable[[Item], Sequence[Request]]
    ) -> Iterator[list[tuple[Item, list[Comparison]]]]:
        running: deque[tuple[_Chunk[Item], Callable[[], list[Track]]]] = deque()
        for chunk in self._chunks(items, requests):
            running.append((chunk, self._model.submit(list(chunk.windows))))
            if len(running) > _CHUNKS_AHEAD:
                yield self._finish(*running.popleft())
        while running:
            yield self._finish(*running.popleft())

    def _chunks(
        self, items: Iterable[Item], requests: Callable[[Item], Sequence[Request]]
    ) -> Iterator[_Chunk[Item]]:
        chunk: _Chunk[Item] = _Chunk()
        last: Edit | None = None
        size = max(self._model.batch, 2) * self._model.workers
        for item in items:
            wanted = requests(item)
            # Alleles of one position on consecutive records stay together, to share REF.
            shares = bool(wanted) and last is not None and wanted[0][0][:3] == last[:3]
            full = len(chunk.windows) >= size + 4 * shares
            if full or len(chunk.items) >= size + _IDLE_ITEMS:
                yield chunk
                chunk = _Chunk()
            chunk.items.append((item, [self._plan(request, chunk.windows) for request in wanted]))
            last = wanted[-1][0] if wanted else last
        yield chunk

    def _plan(self, request: Request, windows: dict[bytes, int]) -> _Plan:
        geometry = self._geometry
        width = geometry.window
        bases = haplotypes(
            self._reference, *request, self._reach + geometry.context + geometry.outputs
        )
        resized = bases[0].length != bases[1].length
        parts = [
            [
                (windows.setdefault(haplotype.cut(start, start + width), len(windows)), used)
                for start, used in tiles(geometry, haplotype.length, self._reach, resized)
            ]
            for haplotype in bases
        ]
        return _Plan(request, bases, parts)

    def _finish(
        self, chunk: _Chunk[Item], wait: Callable[[], list[Track]]
    ) -> list[tuple[Item, list[Comparison]]]:
        tracks = wait()
        return [
            (item, [self._comparison(plan, tracks) for plan in plans])
            for item, plans in chunk.items
        ]

    def _comparison(self, plan: _Plan, tracks: list[Track]) -> Comparison:
        ref, alt = (
            np.concatenate([tracks[window][used] for window, used in parts]) for parts in plan.parts
        )
        return align(ref, alt, plan.bases, *plan.request, self._reach)
