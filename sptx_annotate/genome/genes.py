"""Genes and their exons, as arrays that load quickly. Coordinates are 0-based, half-open."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sptx_annotate.genome.assemblies import contig_key

TABLES = Path(__file__).with_name("tables")
ACCEPTOR, DONOR = 0, 1
"""The two kinds of site, in the order of a model's first two channels."""

_SPLICED_LEFT, _SPLICED_RIGHT, _MAIN = 1, 2, 4
_BIN = 1 << 16

Span = tuple[int, int]


@dataclass
class Transcript:
    exons: list[Span] = field(default_factory=list)
    canonical: bool = False


@dataclass
class GeneModel:
    """A gene as an annotation file lists it."""

    id: str
    symbol: str
    contig: str
    strand: int
    coding: bool = False
    transcripts: dict[str, Transcript] = field(default_factory=lambda: defaultdict(Transcript))


@dataclass(frozen=True, eq=False)
class Gene:
    id: str
    symbol: str
    contig: str
    strand: int
    start: int
    end: int
    coding: bool
    _exons: NDArray[np.int32] = field(repr=False)
    _flags: NDArray[np.uint8] = field(repr=False)

    @cached_property
    def sites(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Sorted acceptors (an exon's first base) and donors (its last), over all transcripts."""
        left = np.unique(self._exons[self._flags & _SPLICED_LEFT > 0, 0])
        right = np.unique(self._exons[self._flags & _SPLICED_RIGHT > 0, 1] - 1)
        return (left, right) if self.strand > 0 else (right, left)

    @cached_property
    def main_exons(self) -> list[Span]:
        """The exons of the canonical transcript, or else of the most typical one."""
        return self._exons_with(_MAIN)

    @cached_property
    def main_sites(self) -> list[tuple[int, int]]:
        """Position and kind of each end of the main transcript's introns, in order."""
        kinds = (DONOR, ACCEPTOR)[:: self.strand]
        ends = ((start - 1, end) for start, end in _introns(self.main_exons))
        return sorted(site for pair in ends for site in zip(pair, kinds, strict=True))

    @cached_property
    def internal_exons(self) -> list[Span]:
        """Exons that have an intron on each side in some transcript."""
        return self._exons_with(_SPLICED_LEFT | _SPLICED_RIGHT)

    def sites_of(self, exon: Span) -> tuple[int, int]:
        """The exon's acceptor and donor."""
        return (exon[0], exon[1] - 1) if self.strand > 0 else (exon[1] - 1, exon[0])

    def _exons_with(self, flags: int) -> list[Span]:
        return [(start, end) for start, end in self._exons[self._flags & flags == flags].tolist()]


class GeneTable:
    def __init__(self, name: str, columns: dict[str, NDArray[Any]]) -> None:
        self.name = name
        self._columns = columns
        self._first_exon = np.concatenate([[0], np.cumsum(columns["exon_count"])])
        self._gene = lru_cache(maxsize=2048)(self._make_gene)
        self._near = lru_cache(maxsize=4096)(self._rows_in_bin)
        names, first_rows, counts = np.unique(
            columns["contig"], return_index=True, return_counts=True
        )
        self._rows = {
            name.decode(): slice(first, first + count)
            for name, first, count in zip(names, first_rows, counts, strict=True)
        }

    @classmethod
    def bundled(cls, assembly: str) -> Self:
        with np.load(TABLES / f"genes-{assembly}.npz") as columns:
            return cls(f"GENCODE-{assembly}", dict(columns))

    @classmethod
    def from_models(cls, name: str, models: Iterable[GeneModel]) -> Self:
        genes = [(contig_key(model.contig), _distinct_exons(model), model) for model in models]
        genes.sort(key=lambda gene: (gene[0], min(gene[1]), gene[2].id))
        spans = [(min(exons)[0], max(end for _, end in exons)) for _, exons, _ in genes]
        rows = [
            (start - span[0], end - start, flags)
            for (_, exons, _), span in zip(genes, spans, strict=True)
            for (start, end), flags in sorted(exons.items())
        ]
        offsets, lengths, flags = np.array(rows, np.int32).T
        columns = {
            "contig": np.array([contig.encode() for contig, _, _ in genes]),
            "span": np.array(spans, np.int32),
            "id": np.array([model.id.encode() for _, _, model in genes]),
            "symbol": np.array([model.symbol.encode() for _, _, model in genes]),
            "strand": np.array([model.strand for _, _, model in genes], np.int8),
            "coding": np.array([model.coding for _, _, model in genes]),
            "exon_count": np.array([len(exons) for _, exons, _ in genes], np.int32),
            "exon_offset": offsets.copy(),
            "exon_length": lengths.copy(),
            "exon_flags": flags.astype(np.uint8),
        }
        return cls(name, columns)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, allow_pickle=False, **self._columns)

    @cached_property
    def digest(self) -> str:
        digest = sha256()
        for _, column in sorted(self._columns.items()):
            digest.update(column.tobytes())
        return digest.hexdigest()

    @property
    def contigs(self) -> list[str]:
        return list(self._rows)

    def __iter__(self) -> Iterator[Gene]:
        return map(self._make_gene, range(len(self._columns["id"])))

    def named(self, name: str) -> list[Gene]:
        """The genes with this symbol or ID, in any letter case."""
        wanted = name.upper().encode()
        by_id, by_symbol = (np.strings.upper(self._columns[c]) == wanted for c in ("id", "symbol"))
        return [self._gene(row) for row in np.flatnonzero(by_id | by_symbol).tolist()]

    def overlapping(self, contig: str, start: int, end: int) -> list[Gene]:
        key = contig_key(contig)
        rows = {
            row
            for index in range(start // _BIN, end // _BIN + 1)
            for row, gene_start, gene_end in self._near(key, index)
            if gene_start < end and start < gene_end
        }
        return [self._gene(row) for row in sorted(rows)]

    def _rows_in_bin(self, key: str, index: int) -> list[tuple[int, ...]]:
        rows = self._rows.get(key, slice(0, 0))
        spans = self._columns["span"][rows]
        inside = np.flatnonzero((spans[:, 0] < (index + 1) * _BIN) & (spans[:, 1] > index * _BIN))
        return [(int(rows.start + row), *spans[row].tolist()) for row in inside]

    def _make_gene(self, row: int) -> Gene:
        columns = self._columns
        start, end = columns["span"][row].tolist()
        exons = slice(self._first_exon[row], self._first_exon[row + 1])
        starts = start + columns["exon_offset"][exons]
        return Gene(
            id=columns["id"][row].decode(),
            symbol=columns["symbol"][row].decode(),
            contig=columns["contig"][row].decode(),
            strand=int(columns["strand"][row]),
            start=start,
            end=end,
            coding=bool(columns["coding"][row]),
            _exons=np.column_stack([starts, starts + columns["exon_length"][exons]]),
            _flags=columns["exon_flags"][exons],
        )


def _distinct_exons(model: GeneModel) -> dict[Span, int]:
    """Each exon of the gene once, with flags for its spliced ends and the main transcript."""
    chains = [(sorted(set(t.exons)), t.canonical) for t in model.transcripts.values()]
    uses = Counter(intron for exons, _ in chains for intron in _introns(exons))

    def typicality(chain: tuple[list[Span], bool]) -> tuple[bool, int, int, int]:
        exons, canonical = chain
        shared = sum(uses[intron] - 1 for intron in _introns(exons))
        return canonical, shared, len(exons), sum(end - start for start, end in exons)

    flags = {exon: 0 for exons, _ in chains for exon in exons}
    for exons, _ in chains:
        for left, right in pairwise(exons):
            flags[left] |= _SPLICED_RIGHT
            flags[right] |= _SPLICED_LEFT
    for exon in max(chains, key=typicality)[0]:
        flags[exon] |= _MAIN
    return flags


def _introns(exons: list[Span]) -> list[Span]:
    return [(left[1], right[0]) for left, right in pairwise(exons)]
