"""Figures for mutagenesis and for cohort statistics."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from sptx_annotate.analysis.cohort import CaseControl, GeneEnrichment
from sptx_annotate.analysis.drawing import BLUE, FAINT, ORANGE, new_figure, save_figure
from sptx_annotate.analysis.mutagenesis import BASES, Mutagenesis

_BASE_COLOURS = {"A": "#009e73", "C": BLUE, "G": "#e69f00", "T": ORANGE}
_TOP_GENES = 25


def plot_mutagenesis(result: Mutagenesis, channel: int, title: str, path: Path) -> None:
    """A logo of the weights over a heat map of every substitution."""
    figure = new_figure(12, 3.6)
    logo, heat = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    weights, font = result.weights[:, channel], FontProperties(weight="bold")
    glyphs = {base: TextPath((0, 0), base, prop=font) for base in BASES}
    for offset, base, weight in zip(result.offsets, result.bases, weights, strict=True):
        if base in glyphs:
            x, y, width, height = glyphs[base].get_extents().bounds
            fit = (
                Affine2D()
                .translate(-x, -y)
                .scale(0.9 / width, weight / height)
                .translate(offset - 0.45, 0)
            )
            logo.add_artist(
                PathPatch(fit.transform_path(glyphs[base]), lw=0, fc=_BASE_COLOURS[base])
            )
    logo.set(ylim=(min(weights.min(), 0) - 0.01, max(weights.max(), 0) + 0.01), ylabel="weight")
    logo.set_title(title, parse_math=False)
    change = (result.scores - result.reference)[..., channel].T
    limit, extent = (
        max(np.abs(change).max(), 0.01),
        (result.offsets[0] - 0.5, result.offsets[-1] + 0.5, 3.5, -0.5),
    )
    image = heat.imshow(change, "RdBu_r", vmin=-limit, vmax=limit, aspect="auto", extent=extent)
    heat.set(yticks=range(4), yticklabels=list(BASES), xlabel="bases from the site, 5′ to 3′")
    figure.colorbar(image, ax=[logo, heat], label="change in score", pad=0.01)
    save_figure(figure, path)


def plot_gene_enrichment(rows: Sequence[GeneEnrichment], path: Path) -> None:
    top = rows[:_TOP_GENES][::-1]
    figure = new_figure(7, 1.2 + 0.25 * len(top))
    axes = figure.subplots()
    axes.barh(range(len(top)), [-np.log10(max(row.q, 1e-300)) for row in top], color=BLUE)
    axes.set_yticks(
        range(len(top)), [f"{r.symbol}, {r.tissue} ({r.specific})" for r in top], parse_math=False
    )
    axes.axvline(-np.log10(0.05), color=FAINT)
    axes.set(
        xlabel="−log10 q; the line is q = 0.05",
        title="Genes with tissue-specific splicing variants",
    )
    save_figure(figure, path)


def plot_case_control(rows: Sequence[CaseControl], path: Path) -> None:
    figure = new_figure(9, 4)
    axes, places = figure.subplots(), np.arange(len(rows))
    axes.bar(
        places - 0.2,
        [r.case_specific / max(r.case_variants, 1) for r in rows],
        0.4,
        color=ORANGE,
        label="cases",
    )
    axes.bar(
        places + 0.2,
        [r.control_specific / max(r.control_variants, 1) for r in rows],
        0.4,
        color=BLUE,
        label="controls",
    )
    axes.set_xticks(
        places,
        [row.tissue + " *" * (row.q < 0.05) for row in rows],
        rotation=45,
        ha="right",
        parse_math=False,
    )
    axes.set(
        ylabel="tissue-specific share of splicing variants", title="Cases and controls (* q < 0.05)"
    )
    axes.legend()
    save_figure(figure, path)
