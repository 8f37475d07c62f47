from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.errors import UserError
from agent.tools.calculator import calculate, evaluate


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("12 replicas of 750Mi", "9000Mi = 8.7891Gi = 9437184000 bytes"),
        ("１２个副本 × 750 MiB", "9000Mi = 8.7891Gi = 9437184000 bytes"),
        ("12 个副本，每个 750Mi", "9000Mi = 8.7891Gi = 9437184000 bytes"),
        ("4 pods at 250m each", "1000m = 1"),
        ("3x250m + 1", "1750m = 1.75"),
        ("floor(16Gi / 750Mi)", "21"),
        ("ceil(7 cores / 250m)", "28"),
        ("25% of 4Gi", "1024Mi = 1Gi = 1073741824 bytes"),
        ("1G - 1Gi", "-72013.5Ki = -70.3257Mi = -73741824 bytes"),
        ("0.1 + 0.2", "0.3"),
        ("1,500 * 2 =", "3000"),
        ("max(1,500)", "500"),
        ("2^10 % 1000", "24"),
        ("round(2 / 3, 2)", "0.67"),
        ("30 * 24 * 60 * (100% - 99.9%)", "43.2"),
    ],
)
async def test_arithmetic(expression, result):
    assert (await calculate.run(None, expression)).text == f"{expression} = {result}"


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("1Gi + 512m", "write Mi"),
        ("1 / 0", "zero"),
        ("9 ** 9 ** 9", "too large"),
        ("1+" * 200 + "1", "300 characters"),
        ("print(1)", "cannot work"),
        ("(1).real", "cannot work"),
        ("'a' * 3", "cannot work"),
        ("1,5 * 2", "cannot work"),
        ("2 apples", "cannot work"),
        ("", "cannot work"),
    ],
)
def test_refusals_name_their_cause(expression, cause):
    with pytest.raises(UserError, match=cause):
        evaluate(expression)


PARTS = "0;9;.5;1e99;Gi;m;%;+;-;*;/;**;(;);,;round(;max(; "


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PARTS.split(";")), max_size=12))
def test_any_input_gives_a_result_or_a_clear_error(parts):
    with suppress(UserError):
        assert evaluate("".join(parts))
