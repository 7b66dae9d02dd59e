"""Per-base conservation scores from a bigWig file."""

from pathlib import Path

import numpy as np

from sptx_annotate.errors import InputError
from sptx_annotate.genome.assemblies import contig_key


class Conservation:
    def __init__(self, path: Path) -> None:
        import pyBigWig  # An extra that few installations need.

        try:
            # An absolute path is never taken for a URL, which the library would fetch.
            self._file = pyBigWig.open(str(path.resolve(strict=True)))
        except (RuntimeError, OSError) as error:
            raise InputError(
                f"Cannot read {path} as a bigWig. Check the path and the file."
            ) from error
        self._contigs = {
            contig_key(name): (name, size) for name, size in self._file.chroms().items()
        }

    def mean(self, contig: str, start: int, end: int) -> float:
        """Bases without a score count as 0, which is neutral for phyloP."""
        name, size = self._contigs.get(contig_key(contig), ("", 0))
        if not 0 <= start < end <= size:
            return 0.0
        return float(np.nan_to_num(self._file.values(name, start, end)).mean())


def write_bigwig(path: Path, scores: dict[str, list[float]], start: int) -> None:
    """A run of scores from `start` on each contig."""
    import pyBigWig

    with pyBigWig.open(str(path), "w") as file:
        file.addHeader([(name, start + len(values)) for name, values in scores.items()], maxZooms=0)
        for name, values in scores.items():
            file.addEntries(name, start, values=values, span=1, step=1)
