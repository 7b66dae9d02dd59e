"""CI-SpliceAI (Strauch et al. 2022, CC BY 4.0), run in torch from its frozen graph."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.util.tensor_util import make_ndarray
from torch import Tensor

from sptx_annotate.genome.sequence import Codes
from sptx_annotate.training.blocks import one_hot

CONTEXT = 5000
MEMBERS = 5
_DILATIONS = (1, 4, 10, 25)
_CHUNK = 90_000


class Teacher:
    """One of the ensemble's five networks."""

    def __init__(self, graph: Path, member: int, dtype: torch.dtype = torch.float32) -> None:
        self._dtype = dtype
        self._suffix = f"_{member}" if member else ""
        self._constants = {
            node.name.removeprefix("model_1/"): torch.tensor(
                make_ndarray(node.attr["value"].tensor)
            )
            for node in GraphDef.FromString(graph.read_bytes()).node
            if node.op == "Const"
        }

    @torch.inference_mode()
    def logits(self, codes: Codes) -> NDArray[np.float32]:
        """Log-odds of acceptor and donor against neither, (length - 2 * CONTEXT, 2)."""
        chunks = [
            self._forward(torch.from_numpy(codes[start : start + _CHUNK + 2 * CONTEXT]))
            for start in range(0, len(codes) - 2 * CONTEXT, _CHUNK)
        ]
        classes = torch.cat(chunks)
        return (classes[:, 1:] - classes[:, :1]).numpy()

    def _forward(self, codes: Tensor) -> Tensor:
        x = self._conv(one_hot(codes[None]).to(self._dtype), 1)
        skip = self._conv(x, 2).float()
        conv, norm = 3, 1
        for dilation in _DILATIONS:
            for _ in range(4):
                scale, shift = (part.to(self._dtype).view(-1, 1, 1) for part in self._norm(norm))
                inner = torch.addcmul(shift, x, scale).relu_()
                inner = self._conv(inner, conv, dilation, then_norm=norm + 1).relu_()
                x = self._conv(inner, conv + 1, dilation).add_(x)
                conv, norm = conv + 2, norm + 2
            skip += self._conv(x, conv)
            conv += 1
        return self._conv(skip, conv)[0, :, 0, CONTEXT:-CONTEXT].T

    def _conv(self, x: Tensor, index: int, dilation: int = 1, then_norm: int = 0) -> Tensor:
        layer, suffix = f"conv1d_{index}", self._suffix
        kernel = self._constants[f"{layer}/conv1d{suffix}/ExpandDims_1/ReadVariableOp/resource"]
        bias = self._constants[f"{layer}/BiasAdd{suffix}/ReadVariableOp/resource"]
        if then_norm:
            scale, shift = self._norm(then_norm)
            kernel, bias = kernel * scale, bias * scale + shift
        weight = kernel.permute(2, 1, 0)[:, :, None].to(x.dtype)
        padding = (0, dilation * (len(kernel) // 2))
        return F.conv2d(x, weight, bias.to(x.dtype), padding=padding, dilation=(1, dilation))

    def _norm(self, index: int) -> tuple[Tensor, Tensor]:
        """A batch norm as a scale and a shift."""
        variance, mean, beta, gamma, epsilon = (
            self._constants[f"batch_normalization_{index}/batchnorm{self._suffix}/{name}"]
            for name in (
                "ReadVariableOp/resource",
                "ReadVariableOp_1/resource",
                "ReadVariableOp_2/resource",
                "mul/ReadVariableOp/resource",
                "add/y",
            )
        )
        scale = gamma * torch.rsqrt(variance + epsilon)
        return scale, beta - mean * scale


def site_probabilities(logits: NDArray[np.floating]) -> NDArray[np.float32]:
    """Acceptor and donor probabilities from their log-odds against neither."""
    odds = np.exp(logits, dtype=np.float32)
    return np.asarray(odds / (1 + odds.sum(-1, keepdims=True)), np.float32)
