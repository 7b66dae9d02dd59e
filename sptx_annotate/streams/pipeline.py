"""One pass over a VCF: read, score, check, count, write."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tqdm import tqdm

from sptx_annotate.scoring.annotator import Annotator
from sptx_annotate.scoring.results import AlleleScore
from sptx_annotate.streams.fit import FitCheck
from sptx_annotate.streams.formats import TableFormat, VcfFormat
from sptx_annotate.streams.output import Write
from sptx_annotate.streams.reader import Record


@dataclass
class Tally:
    records: int = 0
    scored: int = 0
    passed: int = 0
    """Alleles at or above the cut-off."""
    skipped: Counter[str] = field(default_factory=Counter)
    seconds: float = 0

    def add(self, alleles: Sequence[AlleleScore]) -> None:
        self.records += 1
        for allele in alleles:
            if allele.skip:
                self.skipped[allele.skip] += 1
            else:
                self.scored += 1
                self.passed += any(score.consequence != "none" for score in allele.genes)

    def summary(self, annotator: Annotator) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.most_common())
        return (
            f"{self.records:,} records in {self.seconds:.1f} s with {annotator.bundle.manifest.name} "
            f"on {annotator.device}: {self.scored:,} alleles scored, {self.passed:,} of them at or "
            f"above {annotator.cutoff}; {self.skipped.total():,} skipped{reasons and f' ({reasons})'}"
        )


def annotate_records(
    annotator: Annotator,
    records: Iterable[Record],
    output: VcfFormat | TableFormat,
    write: Write,
    fit: FitCheck | None,
    quiet: bool,
) -> Tally:
    tally, started = Tally(), time.perf_counter()
    scored = annotator.score_all(records)
    # disable=None shows the bar on a terminal only, which keeps it out of log files.
    with tqdm(scored, unit=" records", delay=1, leave=False, disable=quiet or None) as progress:
        for record, alleles in progress:
            if fit:
                fit.see(record, alleles)
            tally.add(alleles)
            write(output.record(record, alleles))
    if fit:
        fit.finish()
    tally.seconds = time.perf_counter() - started
    return tally
