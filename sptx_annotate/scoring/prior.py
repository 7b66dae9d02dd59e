"""What the annotation adds to the network: the main transcript's sites are in use.

The network is too sure of a strong site for a real weakening to show in its probability, and a
site that it doubts has little probability to lose. Its change in log-odds suffers from neither.
"""

import math
from bisect import bisect_left

from sptx_annotate.alleles.alignment import Comparison
from sptx_annotate.genome.genes import Gene

MAIN_SITE_USAGE = 0.9
_RESOLUTION = 1e-4
"""Nearer than this to 0 or 1, a network's odds are noise."""


def log_odds(probability: float) -> float:
    return math.log((probability + _RESOLUTION) / (1 - probability + _RESOLUTION))


def with_prior(comparison: Comparison, gene: Gene, usage: float) -> Comparison:
    """A weakened main site loses at least what its change in log-odds would take from `usage`."""
    edit, sites = comparison.edit, gene.main_sites
    first = bisect_left(sites, (edit.start - comparison.reach,))
    last = bisect_left(sites, (edit.end + comparison.reach,))
    if first == last or not usage:
        return comparison
    ref, alt = comparison.ref.copy(), comparison.alt.copy()
    for position, kind in sites[first:last]:
        row = comparison.row(position)
        assert row is not None
        before, after, kept = ref.item(row, kind), alt.item(row, kind), 0.0
        if comparison.alt_offset(row) is not None:
            kept = usage * math.exp(log_odds(after) - log_odds(before))
            kept /= kept + 1 - usage
        if usage - kept > abs(before - after):
            ref[row, kind], alt[row, kind] = usage, kept
    return comparison._replace(ref=ref, alt=alt)
