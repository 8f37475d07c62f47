# From the repository's root: docker build -f deploy/Dockerfile -t kubehand .
#
# The libraries and the embedder do not depend on the source, so a change to it rebuilds one small layer.
ARG BASE=python:3.14-slim-trixie

FROM ${BASE} AS libraries
# For a mirror of the Python packages.
ARG PIP_INDEX_URL
ARG UV_DEFAULT_INDEX=${PIP_INDEX_URL}
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    UV_NO_CACHE=1 \
    UV_COMPILE_BYTECODE=1 \
    PYC_INVALIDATION_MODE=UNCHECKED_HASH \
    VIRTUAL_ENV=/opt/kubehand
WORKDIR /source
COPY constraints.txt pyproject.toml ./
RUN python3 -m venv /opt/uv \
    && /opt/uv/bin/pip install --quiet --no-cache-dir --constraint constraints.txt uv \
    && python3 -m venv --without-pip /opt/kubehand \
    && /opt/uv/bin/uv pip install --quiet --constraint constraints.txt --requirement pyproject.toml --extra all

FROM libraries AS embedder
# For a mirror of the model hub.
ARG HF_ENDPOINT
ARG HF_HUB_DISABLE_XET
ARG HF_HUB_DOWNLOAD_TIMEOUT
ARG HF_HUB_ETAG_TIMEOUT
RUN /opt/kubehand/bin/python -c "from huggingface_hub import snapshot_download as fetch; \
fetch('Xenova/all-MiniLM-L6-v2', cache_dir='/opt/models', allow_patterns=['*.json', 'onnx/model_quantized.onnx'])" \
    && chmod -R a+rX /opt/models

FROM embedder AS application
COPY README.md ./
COPY agent agent
COPY bot bot
RUN /opt/uv/bin/uv pip install --quiet --no-deps --prefix /application . && chmod -R a+rX /application
# Fails the build if the bot's default embedder is not the one that was fetched.
RUN HF_HUB_OFFLINE=1 FASTEMBED_CACHE_PATH=/opt/models /opt/kubehand/bin/python -c "import pathlib; \
from agent.knowledge.embedder import Embedder, EmbedderSettings; \
Embedder(EmbedderSettings(), pathlib.Path(), None, None).load().result()"

FROM ${BASE}
# The base ships its standard library without bytecode, and a read-only root could never cache any.
RUN python3 -m compileall -q -x '/(test|tests|site-packages)/' \
        "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && useradd --uid 10001 --user-group --no-log-init --create-home --home-dir /var/lib/kubehand kubehand
COPY --from=libraries /opt/kubehand /opt/kubehand
COPY --from=embedder /opt/models /opt/models
COPY --from=application /application /opt/kubehand
LABEL org.opencontainers.image.title=kubehand org.opencontainers.image.licenses=Apache-2.0
ENV PATH=/opt/kubehand/bin:/usr/local/bin:/usr/bin:/bin \
    PYTHONUNBUFFERED=1 \
    FASTEMBED_CACHE_PATH=/opt/models \
    HF_HUB_DISABLE_TELEMETRY=1 \
    KUBEHAND_HOME=/var/lib/kubehand \
    KUBEHAND_HOST=0.0.0.0
USER 10001:10001
EXPOSE 8080
ENTRYPOINT ["kubehand"]
CMD ["serve"]
