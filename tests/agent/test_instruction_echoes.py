"""A short instruction is removed only where it is a whole sentence."""

import pytest

from agent.llm.markup import strip_markup


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask for less memory.", "Ask for less memory."),
        ("The log was cut. Ask for less.", "The log was cut."),
        ("Ask for less\nThe pod is ready.", "The pod is ready."),
    ],
)
def test_short_instruction(text, expected):
    assert strip_markup(text) == expected
