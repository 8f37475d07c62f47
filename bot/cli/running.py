"""What every command needs: the settings, an event loop, and errors as one line."""

import gc
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import typer

from agent.errors import UserError

if TYPE_CHECKING:
    import asyncio

    from agent.changes.model import Change
    from agent.knowledge.service import Knowledge
    from bot.app import App
    from bot.settings import Settings

_NOTICE_DELAY_SECONDS = 2


def run[T](
    work: Coroutine[Any, Any, T], new_loop: Callable[[], asyncio.AbstractEventLoop] | None = None
) -> T:
    import asyncio

    # Imports allocate many long-lived objects, so the default threshold causes needless collections at start-up.
    gc.set_threshold(20_000)
    try:
        with asyncio.Runner(loop_factory=new_loop) as runner:
            return runner.run(work)
    except UserError as error:
        from agent.redaction import redact

        print(f"kubehand: {redact(str(error))}", file=sys.stderr)
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    except typer.Exit, typer.Abort, BrokenPipeError:
        raise
    except Exception as error:
        import structlog

        structlog.get_logger().exception("command failed")
        print(
            f"kubehand: failed with {type(error).__name__}. The details are in kubehand.log in KUBEHAND_HOME.",
            file=sys.stderr,
        )
        raise typer.Exit(1) from None
    finally:
        gc.freeze()  # The process is about to end, and need not look for cycles first.


def terminal_settings() -> Settings:
    """The settings, with the log sent to a file so that it stays out of the person's way."""
    from bot.settings import load_settings
    from bot.telemetry.logs import configure_logging

    settings = load_settings()
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot use the state folder {settings.home}: {error.strerror}. Set KUBEHAND_HOME."
        ) from error
    configure_logging(settings.env.kubehand_log_level, settings.home / "kubehand.log")
    return settings


@asynccontextmanager
async def open_bot(*, model: bool = True) -> AsyncIterator[App]:
    settings = terminal_settings()
    from agent.i18n import speaking
    from bot.app import open_app

    with speaking(settings.config.language):
        async with open_app(settings, model=model) as app:
            yield app
            await app.changes.background.idle(2)


async def finish_interrupted_changes(app: App, changes: list[Change]) -> list[Change]:
    """Return `changes`, after verifying each one that an interrupted command left without a verdict."""
    import asyncio

    from agent.i18n import t

    results = asyncio.gather(*map(app.changes.finish_interrupted, changes))
    await asyncio.wait([results], timeout=_NOTICE_DELAY_SECONDS)
    if not results.done():
        print(t("Finishing the verification of an interrupted change…"), file=sys.stderr)
    return await results


@asynccontextmanager
async def open_library() -> AsyncIterator[Knowledge]:
    settings = terminal_settings()
    from bot.stores import open_stores

    async with open_stores(settings) as (_, knowledge):
        yield knowledge
