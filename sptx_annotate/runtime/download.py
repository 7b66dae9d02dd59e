"""Fetches the authors' checkpoint. This is the only use that the package makes of a network."""

from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from tqdm import tqdm

from sptx_annotate.errors import SptxError
from sptx_annotate.runtime import release

_TIMEOUT_SECONDS = 60


def download_published(url: str, path: Path) -> None:
    digest = sha256()
    try:
        with (
            urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            path.open("wb") as file,
            tqdm(total=release.SIZE, unit="B", unit_scale=True, disable=None) as progress,
        ):
            while file.tell() <= release.SIZE and (data := response.read(1 << 20)):
                digest.update(data)
                progress.update(file.write(data))
    except (OSError, HTTPException, ValueError) as error:
        raise _failure(url, error) from error
    if digest.hexdigest() != release.SHA256:
        raise _failure(url, "what arrived does not have the published SHA-256")


def _failure(url: str, cause: object) -> SptxError:
    return SptxError(
        f"Cannot download {url}: {cause}. Save the file from {release.PAGE} in a browser, then run "
        "`sptx model import SpTransformer_pytorch.ckpt --name published`."
    )
