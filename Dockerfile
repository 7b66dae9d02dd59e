FROM python:3.12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bcftools tabix \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE /source/
COPY sptx_annotate /source/sptx_annotate
COPY models/compact /source/models/compact
COPY vep_plugin /source/vep_plugin
RUN pip install --no-cache-dir /source && rm -r /source
WORKDIR /data
CMD ["sptx-annotate", "--help"]
