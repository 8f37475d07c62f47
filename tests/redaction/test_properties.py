import string

from hypothesis import given, settings
from hypothesis import strategies as st

from agent.redaction import MASK, Redactor, redact
from tests.redaction.test_text import ANY_PASSWORD, BEGIN, END, GENERATED, INNOCENT, SECRET

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
PIECES = [
    *"\"'`\\\n\r\t =:,;&@/<>{}[]()|-$是",
    *[
        "password",
        "token",
        "key",
        "secret",
        "Cookie",
        "Authorization",
        "Bearer ",
        "密码",
        "--",
        " is ",
        "://",
    ],
    *["name", "value", "hunter2", "kind: Secret\n", "data:\n ", ": ", SECRET, MASK, BEGIN, END],
]
soup = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
secrets = st.text(string.ascii_letters + string.digits, min_size=8, max_size=30).map("a1B2c3D4e5".__add__)
values = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False) | soup,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["name", "value", "password", "args", "command", "data"]), inner)
    ),
    max_leaves=8,
)


@seeded
@given(secrets, st.sampled_from(ANY_PASSWORD + GENERATED), st.sampled_from(INNOCENT), soup)
def test_a_named_credential_survives_nowhere(secret, template, before, after):
    text = f"{before}\n{template.replace('§', secret)}\n{after}{secret}"
    assert secret not in redact(text)


@seeded
@given(soup)
def test_masking_twice_changes_nothing_and_keeps_the_lines(text):
    masked = redact(text)
    assert redact(masked) == masked
    assert masked.count("\n") == text.count("\n")


@seeded
@given(st.lists(st.sampled_from(INNOCENT), max_size=5))
def test_innocent_lines_stay_in_any_company(lines):
    assert redact("\n".join(lines)) == "\n".join(lines)


@settings(seeded, max_examples=80)
@given(values)
def test_masking_data_twice_changes_nothing(value):
    masked = Redactor().data(value)
    assert type(masked) is type(value)
    assert Redactor().data(masked) == masked
