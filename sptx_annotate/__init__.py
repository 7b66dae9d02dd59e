"""Annotate variants with their effect on RNA splicing."""

from sptx_annotate.alleles.edits import Skip
from sptx_annotate.errors import InputError, SptxError
from sptx_annotate.scoring.annotator import Annotator, Settings
from sptx_annotate.scoring.results import AlleleScore, Event, GeneScore, Variant

__all__ = [
    "AlleleScore",
    "Annotator",
    "Event",
    "GeneScore",
    "InputError",
    "Settings",
    "Skip",
    "SptxError",
    "Variant",
]
