"""Talk to a Kubernetes cluster: ask what is broken, and change it with approval."""

import json
import sys
from typing import Annotated

import typer

from bot.cli import changes, kb, state
from bot.cli.demo import demo
from bot.cli.doctor import doctor
from bot.cli.evaluate import evaluate
from bot.cli.running import open_bot, run

app = typer.Typer(
    help=__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
Namespace = Annotated[str, typer.Option("--namespace", "-n", help="The namespace to assume.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def chat(namespace: Namespace = "") -> None:
    """Chat in the terminal, on your own kubeconfig."""

    async def work() -> None:
        async with open_bot() as bot:
            from bot.handlers.terminal.chat import chat
            from bot.handlers.terminal.session import Session

            await chat(Session(bot, namespace))

    run(work())


@app.command(context_settings={"ignore_unknown_options": True})
def ask(
    text: Annotated[
        list[str], typer.Argument(help="A question or a command. Quote it; - reads standard input.")
    ],
    namespace: Namespace = "",
    as_json: Json = False,
    thread: Annotated[str, typer.Option(help="A name under which to continue a conversation.")] = "",
) -> None:
    """Ask one question, or give one command. Exits with 1 if what it needs cannot be read."""

    async def work() -> bool:
        from agent.commands.grammar import needs_model

        asked = sys.stdin.read() if text == ["-"] else " ".join(text)
        async with open_bot(model=needs_model(asked)) as bot:
            from bot.handlers.terminal.screen import hints
            from bot.handlers.terminal.session import Session

            session = Session(bot, namespace, thread, hint_prefix="kubehand changes ")
            message = session.message(asked)
            if not as_json:
                outcome = await session.converse(message)
                return outcome.result == "answered" and not outcome.is_incomplete
            outcome, proposed = await session.ask(message)
            seen = ["\n".join([card.plain(), *hints(card, "kubehand changes ")]) for card in outcome.cards]
            listed = [{"id": change.id, "status": change.status} for change in proposed]
            print(
                json.dumps(
                    {"text": "\n\n".join(seen), "changes": listed, "usage": vars(outcome.usage)},
                    ensure_ascii=False,
                )
            )
            return outcome.result != "failed" and not outcome.is_incomplete

    if not run(work()):
        raise typer.Exit(1)


@app.command()
def diagnose(
    target: Annotated[
        str, typer.Argument(metavar="KIND/NAME", help="Such as deployment/checkout, or just checkout.")
    ],
    namespace: Namespace = "",
    as_json: Json = False,
) -> None:
    """Say what is wrong with an object, with no model. Exits with 1 if too little can be read to tell."""

    async def work() -> bool:
        async with open_bot(model=False) as bot:
            from agent.errors import UserError
            from bot.handlers.terminal.session import Session

            session = Session(bot, namespace)
            outcome, _ = await session.ask(session.message(f"diagnose {target}"))
            if not outcome.reports or outcome.tools != ["diagnose"]:
                raise UserError(" ".join(card.plain() for card in outcome.cards))
            if as_json:
                print(outcome.reports[0].model_dump_json(exclude={"type", "context"}))
            else:
                session.show(outcome.cards[0])
            return not outcome.is_incomplete

    if not run(work()):
        raise typer.Exit(1)


@app.command()
def serve() -> None:
    """Run the bot for Slack, Feishu and the HTTP API."""

    async def work() -> None:
        from bot.settings import load_settings
        from bot.telemetry.logs import configure_logging

        settings = load_settings()
        configure_logging(settings.env.kubehand_log_level)
        from bot.serving import serve

        await serve(settings)

    import uvloop

    run(work(), uvloop.new_event_loop)


@app.command()
def graph() -> None:
    """Print the LangGraph graphs as Mermaid."""
    from bot.cli.graphs import mermaid

    print(mermaid())


app.command()(demo)
app.command()(doctor)
app.command("eval")(evaluate)
app.add_typer(changes.app, name="changes")
app.add_typer(kb.app, name="kb")
app.add_typer(state.app, name="state")


def main() -> None:
    app(prog_name="kubehand")
