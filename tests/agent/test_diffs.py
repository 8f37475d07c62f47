"""Properties of the diff, of undo and of paging, on generated objects."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.changes.diff import render
from agent.changes.line_merge import MergeConflictError, merge_lines
from agent.cluster.differences import differences, merge_patch, reverted
from bot.paging import paginate
from bot.replies import Button, Card, Code, Markdown

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
keys = st.sampled_from("abcd")
leaves = (
    st.integers(0, 2)
    | st.sampled_from(["x", "1", "x\ny\n", "x\ny", True, ""])
    | st.lists(st.integers(2, 4), max_size=2)
)


def named(items):
    return st.dictionaries(keys, st.dictionaries(keys, items, max_size=2), max_size=3).map(
        lambda by_name: [{"name": name, **fields} for name, fields in by_name.items()]
    )


objects = st.dictionaries(
    keys, st.recursive(leaves, lambda v: st.dictionaries(keys, v) | named(v), max_leaves=6)
)


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    return {
        k: merged(target.get(k), patch[k]) if k in patch else target[k]
        for k in target | patch
        if patch.get(k, 0) is not None
    }


@seeded
@given(objects, objects)
def test_every_change_is_found_shown_written_and_reversible(before, after):
    changed_lines = [line for line in render(before, after).splitlines() if line[0] in "+-"]
    assert bool(changed_lines) == bool(differences(before, after)) == (before != after)
    assert merged(before, merge_patch(before, after)) == after
    assert reverted(after, before, after) == before
    assert reverted(after | {"later": 1}, before, after) == before | {"later": 1}


@seeded
@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["keep", "replace"])), min_size=1, max_size=12))
def test_replacements_of_different_lines_always_merge(edits):
    def build_text(*sides):
        return "".join(
            f"{'new' if action == 'replace' and side in sides else 'old'} {index}\n"
            for index, (side, action) in enumerate(edits)
        )

    assert merge_lines(build_text(), build_text(True), build_text(False)) == build_text(True, False)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ("a b c", "a c", "a b x", "a x"),
        ("a b", "a x b", "a y", "a x y"),
        ("a b", "x b", "a b c", "x b c"),
        ("a b", "x b", "x y", "x y"),
        ("a b c", "a b x", "y z a c", "y z a x"),
        ("on on on", "off on on", "on on x", "off on x"),
        ("a b", "x b", "y b", None),
        ("a b c", "a c", "a x c", None),
        ("a b", "a x b", "a y b", None),
        ("a b c d", "a d", "a b x c d", None),
    ],
)
def test_a_merge_keeps_both_edits_or_conflicts(base, ours, theirs, expected):
    base, ours, theirs = (text.replace(" ", "\n") for text in (base, ours, theirs))
    for sides in ((ours, theirs), (theirs, ours)):
        if expected:
            assert merge_lines(base, *sides) == expected.replace(" ", "\n")
        else:
            with pytest.raises(MergeConflictError):
                merge_lines(base, *sides)


def test_invisible_characters_cannot_disguise_a_line():
    assert "\\u202e" in render({"a": "x"}, {"a": "safe\u202eevil\nmore"})


@seeded
@given(st.lists(st.text("ab \n", min_size=1, max_size=400), min_size=1, max_size=12), st.booleans())
def test_paging_loses_nothing_and_puts_the_buttons_last(texts, attach):
    def fits(page):
        return len(page.plain()) <= 300

    blocks = [Code(text="".join(texts)), *(Markdown(text=text) for text in texts)]
    button = Button(label="Approve", action="approve", value="1")
    pages, files = paginate(Card(blocks=blocks, buttons=[button]), fits, attach=attach)

    assert all(map(fits, pages)) and [page.buttons for page in pages] == [[]] * (len(pages) - 1) + [[button]]
    kept = [f.content.decode() for f in files] + [
        b.text for page in pages for b in page.blocks if b.type != "text"
    ]
    assert "".join("".join(kept).split()) == "".join("".join(texts).split()) * 2
