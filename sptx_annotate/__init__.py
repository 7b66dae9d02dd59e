"""Annotate variants with their effect on RNA splicing."""

import os

# Unless this is set before it loads, ONNX Runtime reports each run to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from sptx_annotate.alleles.edits import Skip
from sptx_annotate.errors import InputError, SptxError
from sptx_annotate.scoring.annotator import Annotator
from sptx_annotate.scoring.results import AlleleScore, Event, GeneScore, Inclusion, Variant
from sptx_annotate.scoring.settings import Settings

__all__ = [
    "AlleleScore",
    "Annotator",
    "Event",
    "GeneScore",
    "Inclusion",
    "InputError",
    "Settings",
    "Skip",
    "SptxError",
    "Variant",
]
