"""Gene expression per tissue, from an ASCOT NAUC table or a GTEx median-TPM file."""

from collections.abc import Sequence
from pathlib import Path

from sptx_annotate.errors import InputError
from sptx_annotate.genome.inclusion import GTEX_TISSUES
from sptx_annotate.tables import column_key, read_table

DEFAULT_FLOOR = 1.0
_NAMES = ("name", "gene", "gene_id", "gene_symbol", "gene_name", "symbol", "description")


class Expression:
    """A tissue's level is the mean over its sampling sites, as in the paper."""

    def __init__(self, path: Path, tissues: Sequence[str], floor: float = DEFAULT_FLOOR) -> None:
        self._silent: dict[str, frozenset[str]] = {}
        aliases = dict.fromkeys(_NAMES[:3], "gene") | dict.fromkeys(_NAMES[3:], "symbol")
        try:
            rows = read_table(path, ["gene"], aliases)
        except InputError:
            rows = read_table(path, ["symbol"], aliases)
        columns: dict[str, list[str]] = {}
        for row in rows:
            columns = columns or _columns_by_tissue(path, list(row.cells), tissues)
            levels = {
                tissue: [row.number(name, 0) for name in names if row.has(name)]
                for tissue, names in columns.items()
            }
            silent = frozenset(t for t, at in levels.items() if at and sum(at) <= floor * len(at))
            for name in (
                row["gene"].split(".")[0] if row["gene"][:3].upper() == "ENS" else row["gene"],
                row["symbol"],
            ):
                # A gene's copy on Y has no reads of its own, and must not hide the one on X.
                self._silent[name.upper()] = self._silent.get(name.upper(), silent) & silent
        if not self._silent:
            raise InputError(f"{path} has no genes under its header. Download it again.")

    def keep(self, gene: str, symbol: str, tissues: Sequence[str]) -> list[str]:
        """Drops the tissues where the gene is at or below the floor. Unknown is not silent."""
        silent = self._silent.get(gene.upper(), self._silent.get(symbol.upper(), frozenset()))
        return [tissue for tissue in tissues if tissue not in silent]


def _columns_by_tissue(
    path: Path, names: list[str], tissues: Sequence[str]
) -> dict[str, list[str]]:
    columns = {}
    for tissue in tissues:
        start = column_key(GTEX_TISSUES.get(tissue, tissue)).replace("_", "")
        columns[tissue] = [n for n in names if n == tissue or n.replace("_", "").startswith(start)]
    if not any(columns.values()):
        raise InputError(
            f"{path} has no column for any of the model's tissues, such as {tissues[0]}. Give "
            "ASCOT's GTEx NAUC table or GTEx's median-TPM file."
        )
    return columns
