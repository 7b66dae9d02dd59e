"""A model's turn at a stream of variants. A screen and the chosen model each take one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from sptx_annotate.alleles.edits import Edit, Skip
from sptx_annotate.genome.genes import Gene
from sptx_annotate.genome.reference import Reference
from sptx_annotate.runtime.model import Model
from sptx_annotate.scoring.events import Scorer
from sptx_annotate.scoring.psi.exons import Exon
from sptx_annotate.scoring.psi.features import REACH
from sptx_annotate.scoring.psi.predictor import PsiPredictor
from sptx_annotate.scoring.results import GeneScore, Inclusion, Variant
from sptx_annotate.scoring.tracks import Comparer

AnyVariant = TypeVar("AnyVariant", bound=Variant)


@dataclass(slots=True)
class Task:
    """One edit in one gene."""

    edit: Edit
    gene: Gene
    exon: Exon | None = None
    score: GeneScore | None = None
    inclusion: Inclusion | None = None

    @property
    def key(self) -> bytes:
        contig, start, end, alt = self.edit
        gene = self.gene
        return f"{contig} {start:010} {end - start} {gene.id} {gene.strand} ".encode() + alt


class Job(NamedTuple, Generic[AnyVariant]):
    variant: AnyVariant
    alleles: list[list[Task] | Skip]
    open_tasks: list[Task]


@dataclass
class Stage:
    model: Model
    reference: Reference
    wants: Callable[[Task], bool]
    scorer: Scorer | None
    psi: PsiPredictor | None

    @cached_property
    def _comparer(self) -> Comparer:
        reach = max(self.scorer.distance if self.scorer else 0, REACH if self.psi else 0)
        return Comparer(self.model, self.reference, reach)

    def run(self, jobs: Iterable[Job[AnyVariant]]) -> Iterator[Job[AnyVariant]]:
        chosen = ((job, [task for task in job.open_tasks if self.wants(task)]) for job in jobs)
        for chunk in self._comparer.in_chunks(
            chosen, lambda item: [(task.edit, task.gene.strand) for task in item[1]]
        ):
            done = [pair for (_, tasks), found in chunk for pair in zip(tasks, found, strict=True)]
            if self.scorer:
                for task, comparison in done:
                    task.score = self.scorer.score(comparison, task.gene)
            near_exons = [
                (task, (found, task.gene, task.exon)) for task, found in done if task.exon
            ]
            if self.psi and near_exons:
                results = self.psi.predict([case for _, case in near_exons])
                for (task, _), inclusion in zip(near_exons, results, strict=True):
                    task.inclusion = inclusion
            yield from (job for (job, _), _ in chunk)
