"""One variant in one gene: its score, its tracks over a wide view, and the answer in words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from sptx_annotate.alleles.alignment import Comparison
from sptx_annotate.analysis.outcome import SITE_NAMES, Outcome, Site, likely_outcome
from sptx_annotate.genome.genes import Gene
from sptx_annotate.scoring.annotator import Annotator
from sptx_annotate.scoring.prior import with_prior
from sptx_annotate.scoring.results import EVENTS, GeneScore, Variant
from sptx_annotate.scoring.stages import Task
from sptx_annotate.scoring.tracks import Comparer

_SHOWN = 12
"""Bases on each side of a site."""
_LONGEST_NAMED_ALLELE = 20


@dataclass
class Explanation:
    variant: Variant
    gene: Gene
    score: GeneScore
    comparison: Comparison
    outcome: Outcome
    tissues: list[str]
    cutoff: float

    @property
    def title(self) -> str:
        variant, gene = self.variant, self.gene
        ref, alt = (
            (bases or "-") if len(bases) <= _LONGEST_NAMED_ALLELE else f"({len(bases):,} bases)"
            for bases in (variant.ref, variant.alts[0])
        )
        strand = "plus" if gene.strand > 0 else "minus"
        return (
            f"{variant.contig}:{variant.position} {ref}>{alt} in {gene.symbol} ({gene.id}, "
            f"{strand} strand)"
        )

    def sentences(self) -> list[str]:
        score, passes = self.score, self.score.consequence != "none"
        verdict = "at or above" if passes else "below"
        lines = [
            f"DELTA_SPLICE is {score.delta_splice:.3f}, {verdict} the cut-off of {self.cutoff}."
        ]
        for name in EVENTS:
            change, position = getattr(score, name)
            if position and change >= max(self.cutoff, score.delta_splice) / 4:
                lines.append(
                    f"{name.replace('_', ' ').capitalize()} of {change:.3f} at {position:,}."
                )
        lines.append(f"Likely outcome: {self.outcome.description} {self.outcome.frame}".rstrip())
        if exon := score.inclusion:
            known = "" if exon.ref_psi is None else f" from {exon.ref_psi:.3f}"
            lines.append(
                f"Inclusion of the exon at {exon.first:,}-{exon.last:,} changes by "
                f"{exon.delta_psi:+z.3f}{known}."
            )
        if passes:
            listed = ", ".join(score.tissues).replace("_", " ")
            lines.append(
                f"The effect stands out in: {listed}." if listed else "No tissue stands out."
            )
        return lines

    def sequences(self) -> list[tuple[str, str, str]]:
        """For each affected site a caption, REF and ALT, with exon bases in upper case."""
        return [
            (
                f"{SITE_NAMES[site.kind]} at {site.position + 1:,}: {site.before:.3f} → "
                f"{site.after:.3f}",
                self._around(0, site, site.offset),
                self._around(1, site, site.alt_offset),
            )
            for site in self.outcome.sites
            if self.comparison.row(site.position) is not None
        ]

    def text(self) -> str:
        sites = (f"{caption}\n  REF {ref}\n  ALT {alt}" for caption, ref, alt in self.sequences())
        return "\n".join(chain([self.title], self.sentences(), sites))

    def _around(self, haplotype: int, site: Site, offset: int | None) -> str:
        if offset is None:
            return "(deleted)"
        boundary = offset + site.kind
        bases = self.comparison.bases[haplotype].cut(boundary - _SHOWN, boundary + _SHOWN).decode()
        before, after = bases[:_SHOWN], bases[_SHOWN:]
        return f"{before}|{after.lower()}" if site.kind else f"{before.lower()}|{after}"


def explain(annotator: Annotator, cases: Iterable[tuple[Variant, Task]]) -> Iterator[Explanation]:
    """Each task holds its score. The view is the model's whole context: nothing changes beyond."""
    comparer = Comparer(annotator.model, annotator.reference, annotator.bundle.manifest.context)
    prior = annotator.settings.prior_for(annotator.bundle.manifest)
    for (variant, task), [tracks] in comparer.compare(
        cases, lambda case: [(case[1].edit, case[1].gene.strand)]
    ):
        assert task.score is not None
        wide = with_prior(tracks, task.gene, prior)
        # A score that passes always gets an outcome, though the wide view may differ a little.
        threshold = max(
            min(annotator.cutoff, 0.9 * task.score.delta_splice), annotator.cutoff / 2, 0.01
        )
        outcome = likely_outcome(
            wide, task.gene, threshold if task.score.consequence != "none" else annotator.cutoff
        )
        yield Explanation(
            variant, task.gene, task.score, wide, outcome, annotator.tissues, annotator.cutoff
        )


def scored_tasks(
    annotator: Annotator, variants: Iterable[Variant]
) -> Iterator[tuple[Variant, Task]]:
    """Each gene of each variant's first allele, with the annotator's own score."""
    for variant, [allele] in annotator.score_all(variants):
        tasks = annotator.tasks(variant, allele.allele)
        for task, score in zip(tasks if isinstance(tasks, list) else [], allele.genes, strict=True):
            task.score = score
            yield variant, task
