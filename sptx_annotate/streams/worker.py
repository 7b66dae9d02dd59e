"""The long-lived process that VEP's plugin asks for scores, in a line of JSON each way."""

import json
from collections.abc import Callable, Iterable

from sptx_annotate.errors import InputError
from sptx_annotate.scoring.annotator import Annotator
from sptx_annotate.streams.fields import Layout
from sptx_annotate.streams.formats import provenance


def serve(annotator: Annotator, requests: Iterable[str], send: Callable[[str], object]) -> None:
    """Sends the fields and the provenance, then an answer to each [contig, position, ref, alt]."""
    layout = Layout(annotator.tissues)
    fields = [[field.name, field.meaning] for field in layout.fields]
    send(json.dumps({"fields": fields, "provenance": provenance(annotator)}))
    for line in requests:
        try:
            contig, position, ref, alt = json.loads(line)
            position = int(position)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{line[:60]!r} is not a request. Run `sptx vep install` again."
            ) from error
        allele = annotator.score(str(contig), position, ref, alt)
        entries = ["|".join(layout.values(alt, score)[1:]) for score in allele.genes]
        send(json.dumps({"entries": entries, "skip": allele.skip}))
