"""Tracks along a sequence of any length."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from sptx_annotate.alleles.alignment import Track
from sptx_annotate.alleles.windows import Geometry
from sptx_annotate.runtime.model import Model

_BLOCK_REACH = 500
"""A network that takes any length scores blocks of about 1,000 bases, as it was trained to."""


def scan_geometry(model: Model) -> Geometry:
    return model.manifest.geometry(_BLOCK_REACH)


def run_windows(model: Model, windows: Iterable[bytes]) -> Iterator[Track]:
    """Keeps the cores busy, with only a few batches in memory."""
    running: deque[Callable[[], list[Track]]] = deque()
    batch: list[bytes] = []
    for window in windows:
        batch.append(window)
        if len(batch) >= max(model.batch, 4) * model.workers:
            running.append(model.submit(batch))
            batch = []
            if len(running) > 2:
                yield from running.popleft()()
    running.append(model.submit(batch))
    for wait in running:
        yield from wait()


def scan(model: Model, bases: Callable[[int, int], bytes], length: int) -> Iterator[Track]:
    """Consecutive pieces of the track over [0, length). `bases` also gives the flanks."""
    context, outputs = scan_geometry(model)
    starts = range(0, length, outputs)
    windows = (bases(start - context, start + outputs + context) for start in starts)
    for start, track in zip(starts, run_windows(model, windows), strict=True):
        yield np.asarray(track[: length - start])
