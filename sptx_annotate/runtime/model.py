"""A loaded bundle: windows in, tracks out, in batches on every core."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sptx_annotate.alleles.alignment import Track
from sptx_annotate.errors import InputError, SptxError
from sptx_annotate.genome.sequence import encode
from sptx_annotate.runtime.bundle import TRACKS_GRAPH, Bundle
from sptx_annotate.runtime.devices import Device

_CPU_BATCH_MEGABYTES = 16
_CARD_SHARE = 8
_LARGEST_BATCH = 1024


class Model:
    """Each thread runs whole batches alone, which scales better than sharing out each layer."""

    def __init__(self, bundle: Bundle, device: Device, threads: int) -> None:
        self.bundle = bundle
        self.geometry = bundle.manifest.geometry
        on_card = device.card is not None
        room = device.megabytes / _CARD_SHARE if on_card else _CPU_BATCH_MEGABYTES
        self.batch = int(np.clip(room / bundle.manifest.megabytes_per_window, 1, _LARGEST_BATCH))
        self.workers = 2 if on_card else threads
        self._session = device.session(bundle, TRACKS_GRAPH)
        self._check_shapes()
        self._pool = ThreadPoolExecutor(self.workers)

    def submit(self, windows: Sequence[bytes]) -> Callable[[], list[Track]]:
        """Starts on the windows, and returns a function that waits for their tracks."""
        batches = [
            self._pool.submit(self._run, windows[start : start + self.batch])
            for start in range(0, len(windows), self.batch)
        ]
        return lambda: [track for batch in batches for track in batch.result()]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _run(self, windows: Sequence[bytes]) -> Track:
        codes = encode(b"".join(windows)).reshape(len(windows), -1)
        tracks: Track = self._session.run(None, {"codes": codes})[0]
        if not np.isfinite(tracks).all():
            raise SptxError(
                f"The model {self.bundle.folder} gave a score that is not a number. Try "
                "--device cpu; if that fails too, its weights are unsound."
            )
        return tracks

    def _check_shapes(self) -> None:
        manifest = self.bundle.manifest
        channels = 2 + len(manifest.tissues) * (manifest.usage["source"] == "network")
        found = self._session.get_inputs()[0].shape[1:], self._session.get_outputs()[0].shape[1:]
        if found != ([self.geometry.window], [manifest.outputs, channels]):
            raise InputError(
                f"{self.bundle.folder}: the manifest does not describe the graph, whose shapes "
                f"are {found}. Install the model again."
            )
