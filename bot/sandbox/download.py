"""Solves and installs conda-forge packages with py-rattler. Imported only when the cache lacks them."""

from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler.exceptions import FetchRepoDataError, GatewayError, InstallerError, IoError, SolverError
from rattler.install import InstallerReporter
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn

from agent.errors import UserError
from agent.i18n import t


class _Bar(InstallerReporter):
    """Adds up parallel downloads into one bar. Rattler hands each token back in later calls."""

    def __init__(self, progress: Progress, task: TaskID) -> None:
        self._progress, self._task = progress, task
        self._received: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._received[download_idx] = progress
        self._progress.update(self._task, completed=sum(self._received.values()))


async def download(specs: Sequence[str], prefix: Path, cache: Path) -> None:
    columns = TextColumn("{task.description}"), BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task(t("Fetching {packages}", packages=", ".join(specs)), total=None)
        try:
            records = await rattler.solve(
                ["conda-forge"],
                specs,
                gateway=rattler.Gateway(cache_dir=cache / "index"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            size = sum(record.size or 0 for record in records)
            progress.update(task, total=size)
            await rattler.install(
                records,
                prefix,
                cache_dir=cache / "packages",
                execute_link_scripts=False,
                show_progress=False,
                reporter=_Bar(progress, task),  # type: ignore[abstract]  # its other callbacks do nothing
            )
            progress.update(task, completed=size)
        except SolverError as error:
            progress.remove_task(task)
            raise UserError(
                t("it has no build of {packages} for this platform", packages=", ".join(specs))
            ) from error
        except (FetchRepoDataError, GatewayError, InstallerError, IoError) as error:
            progress.remove_task(task)
            raise UserError(" ".join(str(error).split()).rstrip(".")) from error
