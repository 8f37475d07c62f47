"""A freeze and its lifting cover exactly the namespaces that were meant."""

import itertools
from fnmatch import fnmatchcase

import pytest

from agent.cluster.namespace_patterns import contains_pattern, overlaps_pattern
from agent.cluster.scope import Scope
from agent.errors import UserError
from bot.handlers.terminal.session import Session
from tests.support.bot import Bot


@pytest.fixture
async def app(kubeconfig, tmp_path):
    bot = Bot(tmp_path, kubeconfig)
    yield await bot.open()
    await bot.stop()


async def send_command(app, text, namespace=""):
    session = Session(app, namespace)
    outcome, _ = await session.ask(session.message(text))
    return outcome.cards[0].plain()


async def is_frozen(app, namespace):
    try:
        await app.changes.freezes.check([namespace])
    except UserError:
        return True
    return False


async def test_a_namespace_beside_the_text_limits_freeze_and_unfreeze(app):
    for namespace in ("team-a", "team-b"):
        await send_command(app, "freeze", namespace)
    await send_command(app, "unfreeze", "team-a")

    assert [await is_frozen(app, name) for name in ("team-a", "team-b", "shop")] == [False, True, False]


async def test_the_contexts_default_namespace_does_not_limit_a_freeze(app):
    app.cluster.connection.default_namespace = "team-a"

    await send_command(app, "freeze")

    assert await is_frozen(app, "shop")


async def test_a_narrower_pattern_does_not_lift_a_wider_freeze(app):
    await app.changes.freezes.set(Scope(namespaces=("team-*",)), "slack:U1", "")

    assert await app.changes.freezes.lift(Scope(namespaces=("team-?",))) == []
    assert await app.changes.freezes.lift(Scope(namespaces=("t*",))) == ["team-*"]


async def test_a_call_under_a_wildcard_scope_is_frozen_with_any_of_its_namespaces(app):
    await send_command(app, "freeze -n team-a")

    assert [await is_frozen(app, pattern) for pattern in ("*", "team-*", "shop-*")] == [True, True, False]


def test_pattern_comparisons_agree_with_the_names_that_match():
    def list_words(alphabet, max_length):
        lengths = range(1, max_length + 1)
        return ["".join(word) for length in lengths for word in itertools.product(alphabet, repeat=length)]

    names = list_words("ab", 6)
    matches = {p: {name for name in names if fnmatchcase(name, p)} for p in list_words("ab*?", 3)}

    for left, right in itertools.product(matches, repeat=2):
        assert overlaps_pattern(left, right) == bool(matches[left] & matches[right]), (left, right)
        assert matches[left] >= matches[right] or not contains_pattern(left, right), (left, right)
