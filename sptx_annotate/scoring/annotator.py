"""The Annotator, through which every interface scores variants."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, Self, TypeVar

from sptx_annotate.alleles.edits import Edit, Skip, to_edit
from sptx_annotate.errors import InputError
from sptx_annotate.genome.annotation import load_genes
from sptx_annotate.genome.genes import Gene
from sptx_annotate.genome.inclusion import InclusionTable
from sptx_annotate.genome.reference import Reference
from sptx_annotate.runtime.bundle import DEFAULT_MODEL, Bundle
from sptx_annotate.runtime.devices import Device, usable_cores
from sptx_annotate.runtime.model import Model
from sptx_annotate.scoring.events import Scorer
from sptx_annotate.scoring.results import AlleleScore, GeneScore, Variant
from sptx_annotate.scoring.tissues import TissueUsage
from sptx_annotate.scoring.tracks import Comparer

AnyVariant = TypeVar("AnyVariant", bound=Variant)
DEFAULT_DISTANCE = 100
MAX_DISTANCE = 10_000


@dataclass(frozen=True)
class Settings:
    """The choices, beside the reference and the genes, that a score depends on."""

    model: str | Path = DEFAULT_MODEL
    distance: int = DEFAULT_DISTANCE
    mask: bool = False
    cutoff: float | str = "default"
    """A number, or the name of one of the model's cut-offs."""
    tissue_percentile: int = 99

    def __post_init__(self) -> None:
        if not 0 <= self.distance <= MAX_DISTANCE:
            raise InputError(f"The distance is {self.distance}. Choose 0 to {MAX_DISTANCE}.")


@dataclass(slots=True)
class Task:
    """One edit in one gene."""

    edit: Edit
    gene: Gene
    score: GeneScore | None = None


class Job(NamedTuple, Generic[AnyVariant]):
    variant: AnyVariant
    alleles: list[list[Task] | Skip]
    open_tasks: list[Task]


class Annotator:
    """Scores variants against one reference. Use it from one thread, and close it when done."""

    def __init__(
        self,
        fasta: str | Path,
        settings: Settings | None = None,
        *,
        genes: str | Path | None = None,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.settings = settings = settings or Settings()
        self.bundle = Bundle.open(settings.model)
        self.tissues = self.bundle.manifest.tissues
        self.cutoff = _cutoff(self.bundle, settings.cutoff)
        self.reference = Reference(Path(fasta))
        self.genes = load_genes(self.reference, Path(genes) if genes else None)
        self.inclusion = InclusionTable.bundled(self.reference.assembly)
        self.device = Device.choose(device)
        usage = TissueUsage(self.bundle.manifest, self.inclusion, settings.tissue_percentile)
        self.model = Model(self.bundle, self.device, threads or usable_cores())
        self._scorer = Scorer(
            self.bundle.manifest.name, usage, settings.distance, self.cutoff, settings.mask
        )

    def score(self, contig: str, position: int, ref: str, alt: str) -> AlleleScore:
        """One allele, written as in a VCF. For many, `score_all` is far faster."""
        [(_, [score])] = self.score_all([Variant(contig, position, ref, [alt])])
        return score

    def score_all(
        self, variants: Iterable[AnyVariant]
    ) -> Iterator[tuple[AnyVariant, list[AlleleScore]]]:
        """Each variant, in order, with a result for each of its ALT alleles."""
        for job in self._run(map(self._job, variants)):
            yield job.variant, [*map(_result, job.variant.alts, job.alleles)]

    def close(self) -> None:
        self.model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def tasks(self, variant: Variant, alt: str) -> list[Task] | Skip:
        edit = to_edit(self.reference, variant.contig, variant.position, variant.ref, alt)
        if isinstance(edit, Skip):
            return edit
        genes = self.genes.overlapping(edit.contig, edit.start, edit.end)
        return [Task(edit, gene) for gene in genes] or Skip.INTERGENIC

    def _job(self, variant: AnyVariant) -> Job[AnyVariant]:
        alleles = [self.tasks(variant, alt) for alt in variant.alts]
        tasks = [task for allele in alleles if isinstance(allele, list) for task in allele]
        return Job(variant, alleles, tasks)

    def _run(self, jobs: Iterable[Job[AnyVariant]]) -> Iterator[Job[AnyVariant]]:
        comparer = Comparer(self.model, self.reference, self.settings.distance)
        for job, comparisons in comparer.compare(
            jobs, lambda job: [(task.edit, task.gene.strand) for task in job.open_tasks]
        ):
            for task, comparison in zip(job.open_tasks, comparisons, strict=True):
                task.score = self._scorer.score(comparison, task.gene)
            yield job


def _result(allele: str, tasks: list[Task] | Skip) -> AlleleScore:
    if isinstance(tasks, Skip):
        return AlleleScore(allele, [], tasks)
    return AlleleScore(allele, [task.score for task in tasks if task.score])


def _cutoff(bundle: Bundle, choice: float | str) -> float:
    named = bundle.manifest.cutoffs
    try:
        cutoff = float(named.get(str(choice).lower(), choice))
    except ValueError:
        cutoff = -1
    if not 0 <= cutoff <= 1:
        raise InputError(f"'{choice}' is not a cut-off. Give 0 to 1, or one of {', '.join(named)}.")
    return cutoff
