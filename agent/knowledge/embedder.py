"""Turns text into unit vectors, in the process or through an OpenAI-compatible endpoint.

Loading may mean a download, with retries. So it runs in a thread that nobody has to wait for, and
a failure is remembered for a while: searches go on by keyword and do not each try again.
"""

import asyncio
import contextlib
import os
import re
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from agent.errors import UserError
from agent.i18n import t
from agent.knowledge.config import DEFAULT_EMBEDDER, EmbedderSettings
from agent.knowledge.documents import digest
from agent.redaction import redact

Censor = Callable[[str], str]
_Embed = Callable[[list[str], bool], Sequence[Any]]
_RETRY_SECONDS = 60
_ENGLISH_ONLY = re.compile(r"all-minilm|-en\b|arctic-embed|gte-|mxbai|nomic-embed-text-v1", re.IGNORECASE)
_CHARACTERS = 1500
# Raise it when the text that is embedded for a chunk changes.
_WORDING = 1


class EmbedderUnavailable(UserError):
    """Search goes on without it."""


class Embedder:
    def __init__(
        self,
        settings: EmbedderSettings,
        home: Path,
        api_key: str | None,
        base_url: str | None,
        censored: Censor = str,
    ) -> None:
        self.censored: Censor = censored if settings.provider == "openai" else str
        """Masks what may not leave the process."""
        self._settings = settings
        self._cache = os.environ.get("FASTEMBED_CACHE_PATH") or str(home / "models")
        self._api_key = api_key
        self._url = settings.url or base_url
        self._loading: Future[_Embed] | None = None
        self._load_began = 0.0
        self._failure = (0.0, "")
        self.id = digest(_WORDING, settings.provider, settings.model, settings.url)[:12]
        self.name = settings.model

    async def embed(
        self, texts: Sequence[str], *, question: bool = False, wait: float | None = None
    ) -> list[bytes]:
        """Vectors of float32. `wait` is how many seconds the caller can spare."""
        retry_at, cause = self._failure
        if time.monotonic() >= retry_at:
            loading = self.load()
            if wait and not loading.done():  # Once a slow download has cost one wait, it costs no more.
                wait = max(0, self._load_began + wait - time.monotonic())
            try:
                async with asyncio.timeout(wait):
                    embed = await asyncio.wrap_future(loading)
                    return await asyncio.to_thread(self._vectors, embed, texts, question)
            except Exception as error:  # ONNX, the model hub and the endpoint each have their own.
                if not loading.done():
                    raise EmbedderUnavailable(
                        t("the embedder {name} is still loading", name=self.name)
                    ) from None
                cause = redact(str(error).strip().partition("\n")[0])[:200] or type(error).__name__
                self._failure = (time.monotonic() + _RETRY_SECONDS, cause)
                if loading.exception():
                    self._loading = None
        raise EmbedderUnavailable(t("the embedder {name} failed: {cause}", name=self.name, cause=cause))

    def _vectors(self, embed: _Embed, texts: Sequence[str], question: bool) -> list[bytes]:
        import numpy as np

        from agent.knowledge.terms import in_english

        # Masked first, because a match that is cut or reworded is a match no longer.
        texts = [self.censored(text)[:_CHARACTERS] for text in texts]
        if _ENGLISH_ONLY.search(self.name):
            texts = [in_english(text) for text in texts]
        vectors = np.array(embed(texts, question), dtype=np.float32)
        return [row.tobytes() for row in vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)]

    def load(self) -> Future[_Embed]:
        """Start loading, unless that has begun."""

        def load(future: Future[_Embed]) -> None:
            try:
                future.set_result(
                    self._openai() if self._settings.provider == "openai" else self._fastembed()
                )
            except Exception as error:
                future.set_exception(error)

        if self._loading is None:
            self._loading, self._load_began = Future(), time.monotonic()
            self._loading.set_running_or_notify_cancel()  # So that a caller who gives up cannot cancel it.
            threading.Thread(target=load, args=[self._loading], name="embedder", daemon=True).start()
        return self._loading

    def _fastembed(self) -> _Embed:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        warnings.filterwarnings("ignore", "Cannot enable progress bars")
        import loguru
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        loguru.logger.disable("fastembed")
        with contextlib.suppress(ValueError):  # It is registered already.
            source, file = ModelSource(hf=DEFAULT_EMBEDDER), "onnx/model_quantized.onnx"
            TextEmbedding.add_custom_model(DEFAULT_EMBEDDER, PoolingType.MEAN, True, source, 384, file)
        folder = self._settings.path and str(self._settings.path.expanduser())
        model = TextEmbedding(
            self.name,
            self._cache,
            self._settings.threads,
            specific_model_path=folder,
            enable_cpu_mem_arena=False,
        )
        # One at a time is as fast on a CPU, takes the least memory, and keeps a quantised model's
        # vector for a text from depending on its neighbours in the batch.
        return lambda texts, question: list(
            model.query_embed(texts) if question else model.passage_embed(texts, batch_size=1)
        )

    def _openai(self) -> _Embed:
        from openai import OpenAI

        if not self._api_key and not self._url:
            raise UserError(t("set OPENAI_API_KEY or knowledge.embedder.url"))
        client = OpenAI(api_key=self._api_key or "none", base_url=self._url, timeout=30, max_retries=1)

        def embed(texts: list[str], _question: bool) -> list[list[float]]:
            # Some providers take no more than ten texts, and some cannot answer in base64.
            replies = (
                client.embeddings.create(model=self.name, input=texts[at : at + 10], encoding_format="float")
                for at in range(0, len(texts), 10)
            )
            # Gemini omits an `index` of 0. If a server omits them all, the stable sort keeps their order.
            return [
                item.embedding
                for reply in replies
                for item in sorted(reply.data, key=lambda item: item.index or 0)
            ]

        return embed
