"""Random access to a reference FASTA."""

from functools import lru_cache
from pathlib import Path

import pysam

from sptx_annotate.errors import InputError
from sptx_annotate.genome.assemblies import contig_key, detect_assembly
from sptx_annotate.genome.sequence import clean

_PAGE = 4096


class Reference:
    """A plain or bgzipped FASTA. Coordinates are 0-based and half-open."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"The reference {path} does not exist. Check the path.")
        try:
            self._fasta = pysam.FastaFile(str(path))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot index the reference {path}. It must be a plain or bgzipped (not gzipped) "
                "FASTA with lines of even length, and have a .fai index or lie in a writable "
                "folder. Run `samtools faidx` on it to see which."
            ) from error
        self.lengths = dict(zip(self._fasta.references, self._fasta.lengths, strict=True))
        self.assembly = detect_assembly(self.lengths)
        self._names = {contig_key(name): name for name in self.lengths}
        self._page = lru_cache(maxsize=512)(self._read_page)

    def find_contig(self, name: str) -> str | None:
        """This file's name for a contig, however the caller spells it."""
        return name if name in self.lengths else self._names.get(contig_key(name))

    def fetch(self, contig: str, start: int, end: int) -> bytes:
        """Upper-case bases of the forward strand, with N past the contig's ends."""
        first, last = start // _PAGE, (end - 1) // _PAGE
        pages = b"".join([self._page(contig, page) for page in range(first, last + 1)])
        return pages[start - first * _PAGE : end - first * _PAGE]

    def _read_page(self, contig: str, page: int) -> bytes:
        start, end = page * _PAGE, min((page + 1) * _PAGE, self.lengths[contig])
        if not 0 <= start < end:
            return b"N" * _PAGE
        try:
            bases = self._fasta.fetch(contig, start, end).encode()
        except (OSError, ValueError):
            bases = b""
        if len(bases) != end - start or b">" in bases:
            raise InputError(
                f"Cannot read {contig}:{start + 1}-{end} from {self.path}: the file is cut short "
                "or its .fai index is stale. Copy it again, then run `samtools faidx` on it."
            )
        return clean(bases).ljust(_PAGE, b"N")
