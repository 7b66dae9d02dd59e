"""New exons from the parts of real ones, each beside a mutated copy.

Real sequence has one exon in thousands of bases, and most are far from any decision boundary.
Shuffled and weakened parts pack a teacher's pass with sites whose probability is neither 0 nor 1.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sptx_annotate.genome.genes import ACCEPTOR, DONOR
from sptx_annotate.genome.sequence import Codes

_MARGIN = 3000
_WEAK_SITE = 0.003
_CORES = {ACCEPTOR: (-22, 3), DONOR: (-2, 7)}
"""The bases around a site that the spliceosome reads directly."""

Piece = tuple[Codes, int, int]
"""Sequence, and the acceptor and donor in it."""


class Recombiner:
    def __init__(
        self, codes: Codes, probabilities: NDArray[np.float32], exons: NDArray[np.int64]
    ) -> None:
        self._codes = codes
        exons = exons[(exons.min(1) > _MARGIN) & (exons.max(1) < len(codes) - _MARGIN)]
        self._exons = exons[exons[:, 1] - exons[:, 0] < 600]
        self._weak = [
            np.setdiff1d(
                _MARGIN + np.flatnonzero(probabilities[_MARGIN:-_MARGIN, kind] > _WEAK_SITE),
                exons[:, kind],
            )
            for kind in (ACCEPTOR, DONOR)
        ]

    def pair(self, length: int, random: Generator) -> tuple[Codes, NDArray[np.int64]]:
        """About `length` bases and their mutated copy, with the sites of each piece."""
        makers = [self._real_exon, self._chimera, self._pseudo_exon]
        copies, exons, at = [], [], 0
        while at < length:
            codes, acceptor, donor = makers[random.choice(3, p=[0.3, 0.42, 0.28])](random)
            first = _drift(codes, acceptor, donor, _log_uniform(random, 0.005, 0.15), random)
            copies.append(np.stack([first, _mutate(first, acceptor, donor, random)]))
            exons.append((at + acceptor, at + donor))
            at += len(codes)
        return np.concatenate(copies, 1), np.array(exons)

    def _real_exon(self, random: Generator) -> Piece:
        return self._cut(*self._exon(random), random)

    def _chimera(self, random: Generator) -> Piece:
        """One exon's acceptor, another's donor, and a body from an exon or from an intron."""
        acceptor, donor = (self._site(kind, random) for kind in (ACCEPTOR, DONOR))
        parts: list[Codes] = []
        for _ in range(2):
            start, end = self._exon(random)
            shift = random.integers(200, 2000) if random.random() < 0.25 else 0
            body = self._codes[start + 3 + shift : end - 2 + shift]
            parts.append(body[: len(body) // 2] if not parts else body[len(body) // 2 :])
        before = self._codes[acceptor - _flank(random) : acceptor + 3]
        after = self._codes[donor - 2 : donor + _flank(random)]
        codes = np.concatenate([before, *parts, after])
        return codes, len(before) - 3, len(codes) - len(after) + 2

    def _pseudo_exon(self, random: Generator) -> Piece:
        """A latent site deep in an intron, given a real partner at an exon's distance."""
        kind = random.choice([ACCEPTOR, DONOR], p=[0.65, 0.35])
        site, size = random.choice(self._weak[kind]), int(_log_uniform(random, 40, 250))
        span = (site, site + size) if kind == ACCEPTOR else (site - size, site)
        codes, *sites = self._cut(*span, random)
        partner, (low, high) = 1 - kind, _CORES[1 - kind]
        source = self._exon(random)[partner]
        codes[sites[partner] + low : sites[partner] + high] = self._codes[
            source + low : source + high
        ]
        return codes, sites[0], sites[1]

    def _cut(self, acceptor: int, donor: int, random: Generator) -> Piece:
        start = acceptor - _flank(random)
        return self._codes[start : donor + _flank(random)].copy(), acceptor - start, donor - start

    def _exon(self, random: Generator) -> tuple[int, int]:
        acceptor, donor = self._exons[random.integers(len(self._exons))]
        return int(acceptor), int(donor)

    def _site(self, kind: int, random: Generator) -> int:
        weak = random.random() < 0.15
        return int(random.choice(self._weak[kind])) if weak else self._exon(random)[kind]


def _log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _flank(random: Generator) -> int:
    return int(_log_uniform(random, 90, 500 if random.random() < 0.9 else 2000))


def _substitute(codes: Codes, positions: NDArray[np.integer], random: Generator) -> Codes:
    changed = codes.copy()
    changed[positions] = (codes[positions] + random.integers(1, 4, len(positions))) % 4
    return changed


def _drift(codes: Codes, acceptor: int, donor: int, rate: float, random: Generator) -> Codes:
    """Substitutions anywhere but in the AG and the GT."""
    hit = random.random(len(codes)) < rate
    hit[[acceptor - 2, acceptor - 1, donor + 1, donor + 2]] = False
    return _substitute(codes, np.flatnonzero(hit), random)


def _mutate(codes: Codes, acceptor: int, donor: int, random: Generator) -> Codes:
    """A few changes where variants act: in the sites, in the exon, and as new rival sites."""
    zones = [
        (acceptor - 45, acceptor + 3, 0.5),
        (acceptor - 4, acceptor + 2, 0.2),
        (donor - 2, donor + 7, 0.45),
        (acceptor, donor + 1, _log_uniform(random, 0.5, 8)),
        (0, len(codes), len(codes) / 300),
    ]
    positions = [random.integers(low, high, random.poisson(mean)) for low, high, mean in zones]
    changed = _substitute(codes, np.concatenate(positions), random)
    if random.random() < 0.25:
        at = random.integers(acceptor - 30, acceptor + 25)
        changed[at : at + 2] = (0, 2)  # AG
    if random.random() < 0.25:
        # The best near-match to the donor consensus gains one more matching base.
        consensus = np.array([1, 0, 2, 2, 3, 0, 0, 2, 3])  # CAG|GTAAGT
        weights = np.array([1, 1, 2, 4, 4, 2, 1, 2, 1])
        low = max(acceptor, donor - 80)
        matches = (
            np.lib.stride_tricks.sliding_window_view(changed[low : donor + 60], 9) == consensus
        )
        scores = matches @ weights + random.random(len(matches)) * 3
        if donor - 2 >= low:
            scores[donor - 2 - low] = 0
        best = scores.argmax()
        base = (~matches[best] * weights * random.random(9)).argmax()
        changed[low + best + base] = consensus[base]
    return changed
