"""A picture as a list of boxes and labels, which a web page and matplotlib can both show."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sptx_annotate.errors import InputError
from sptx_annotate.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, FAINT, BLUE, ORANGE, RED = "#222222", "#b8bec6", "#0072b2", "#d55e00", "#b0203c"
_POINTS_PER_INCH = 72


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str


class Label(NamedTuple):
    x: float
    y: float
    text: str
    size: int
    colour: str
    anchor: str
    font: str


@dataclass
class Drawing:
    """In points, from the top left."""

    width: int
    height: int = 0
    boxes: list[Box] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.boxes.append(Box(round(x, 1), round(y, 1), round(width, 1), round(height, 1), colour))

    def label(
        self,
        x: float,
        y: float,
        text: str,
        size: int = 11,
        colour: str = INK,
        anchor: str = "start",
        font: str = "sans-serif",
    ) -> None:
        self.labels.append(Label(round(x, 1), round(y, 1), text, size, colour, anchor, font))


def new_figure(width: float, height: float) -> "Figure":
    """In inches. Made without pyplot, so that it needs no display."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def save_figure(figure: "Figure", path: Path) -> None:
    if (kind := path.suffix.lower()[1:]) not in ("png", "svg", "pdf"):
        raise InputError(f"Cannot draw {path}. End its name in .png, .svg or .pdf.")
    with replacing(path) as partial:
        figure.savefig(partial, format=kind, dpi=130)


def save_drawings(drawings: list[Drawing], path: Path) -> None:
    """One under the other."""
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import Rectangle

    width, height = max(d.width for d in drawings), sum(d.height for d in drawings)
    figure = new_figure(width / _POINTS_PER_INCH, height / _POINTS_PER_INCH)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    alignments, top = {"start": "left", "middle": "center", "end": "right"}, 0
    for drawing in drawings:
        boxes = [Rectangle((x, top + y), w, h) for x, y, w, h, _ in drawing.boxes]
        axes.add_collection(
            PatchCollection(boxes, facecolors=[box.colour for box in drawing.boxes])
        )
        for x, y, text, size, colour, anchor, font in drawing.labels:
            style = {"size": size, "color": colour, "ha": alignments[anchor], "family": [font]}
            axes.text(x, top + y, text, style, parse_math=False)
        top += drawing.height
    save_figure(figure, path)
