import json
import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.cluster.logs.folding import Folder
from agent.cluster.logs.grep import Grep
from agent.errors import UserError
from agent.redaction import MASK
from tests.redaction.test_text import BEGIN, END, KEY_LINES, SECRET

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)


def folded(log, piece=1 << 15, grep=None):
    raw = log if isinstance(log, bytes) else ("\n".join(log) + "\n").encode()
    folder = Folder(grep=grep)
    for start in range(0, len(raw), piece):
        folder.feed(raw[start : start + piece])
    return folder.digest()


def words(count):
    chance = random.Random(1)
    return ["".join(chance.choices(string.ascii_lowercase, k=8)) for _ in range(count)]


@pytest.mark.parametrize(
    ("severity", "line"),
    [
        ("fatal", "2027-01-02 10:00:00 UTC [1] FATAL:  role does not exist"),
        ("fatal", "panic: assignment to entry in nil map"),
        ("fatal", "F0102 10:00:00.000 1 main.go:3] no config"),
        ("fatal", "2027/01/02 10:00:00 [emerg] 1#1: unknown directive"),
        ("fatal", "Segmentation fault (core dumped)"),
        ("fatal", '{"level":60,"msg":"bye"}'),
        ("error", "mkdir /data: permission denied"),
        ("error", "sh: 1: DATABASE_URL: parameter not set"),
        ("error", "连接数据库失败"),
        ("error", "E0102 10:00:00.000 1 main.go:3] sync"),
        ("error", 'time="10:00" level=error msg="sync"'),
        ("error", "2027-01-02T10:00:00Z\terror\tsync"),
        ("error", "[10:00:00 ERR] sync"),
        ("error", "fail: Microsoft.Hosting[0]"),
        ("error", '10.0.0.1 - - "GET /cart HTTP/1.1" 502 12'),
        ("error", "batch done errors=3 failed=0"),
        ("error", "\x1b[31mERROR\x1b[0m sync\r"),
        ("warning", "WARN lookup failed with ERROR 5"),
        ("warning", "INFO upstream said connection refused"),
        ("warning", '{"severity":"WARNING","message":"slow"}'),
        ("info", "batch done errors=0 failed=0"),
        ("info", "finished with 0 errors and no warnings"),
        ("info", "同步完成，失败 0，无异常"),
        ("info", "starting with LOG_LEVEL=ERROR timeout=30 error_log=/var/log/error.log"),
        ("info", "INFO registered the error handler"),
        ("info", '10.0.0.1 - - "GET /error HTTP/1.1" 404 512'),
        ("info", '10.0.0.1 - - "GET /orders?status=500 HTTP/1.1" 200 512'),
        ("info", '{"level":"info","msg":"done","error":null}'),
    ],
)
def test_severity(severity, line):
    assert [pattern.severity for pattern in folded([line]).patterns] == [severity]


TRACES = {
    'java.lang.NumberFormatException: For input string: "45sec" (at shop.Config.read(Config.java:31))': """\
shop.ContextException: Unable to start
\tat shop.Boot.run(Boot.java:1)
\tSuppressed: java.io.IOException: closed
\t\tat shop.Boot.close(Boot.java:9)
Caused by: shop.BeanException: Error creating bean
\tat shop.Beans.make(Beans.java:2)
Caused by: java.lang.NumberFormatException: For input string: "45sec"
\tat java.base/java.lang.Integer.parseInt(Integer.java:662)
\tat shop.Config.read(Config.java:31)
\t... 105 more""",
    "KeyError: 'REGION' (at /app/config.py:4) → RuntimeError: bad settings": """\
Traceback (most recent call last):
  File "/app/config.py", line 4, in load
    return os.environ["REGION"]
           ~~~~~~~~~~^^^^^^^^^^
  File "<frozen os>", line 679, in __getitem__
KeyError: 'REGION'

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/app/main.py", line 9, in <module>
RuntimeError: bad settings""",
    "psycopg2.errors.UniqueViolation: duplicate key DETAIL:  Key (id)=(7) exists. (at /app/db.py:4)": """\
Traceback (most recent call last):
  File "/app/db.py", line 4, in save
psycopg2.errors.UniqueViolation: duplicate key
DETAIL:  Key (id)=(7) exists.

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/app/main.py", line 9, in <module>
sqlalchemy.exc.IntegrityError: duplicate key
DETAIL:  Key (id)=(7) exists.

[SQL: INSERT INTO orders VALUES (7)]
(Background on this error at: https://sqlalche.me/e/20/gkpj)""",
    "Error: Cannot find module 'pg' (at open (/app/db.js:1:9))": """\
Error: Cannot find module 'pg'
Require stack:
- /app/db.js
    at Module._load (node:internal/modules/cjs/loader:986:27)
    at open (/app/db.js:1:9)""",
    "panic: runtime error: index out of range [3] (at /src/cart.go:12)": """\
panic: runtime error: index out of range [3]

goroutine 1 [running]:
panic({0x4a, 0xc0})
\t/usr/local/go/src/runtime/panic.go:770 +0x132
main.(*Cart).Total(...)
\t/src/cart.go:12 +0x1d
exit status 2""",
    "Error: connect ECONNREFUSED 10.0.0.5:6379 (at dial (/app/cache.js:8:3))": """\
TypeError: fetch failed
    at node:internal/deps/undici:1:1 {
  [cause]: Error: connect ECONNREFUSED 10.0.0.5:6379
      at dial (/app/cache.js:8:3) {
    errno: -111,
  }
}""",
    "System.FormatException: bad port (at Shop.Config.Read() in /src/Config.cs:line 7)": """\
Unhandled exception. System.InvalidOperationException: cannot start
 ---> System.FormatException: bad port
   at System.Number.Parse()
   at Shop.Config.Read() in /src/Config.cs:line 7
   --- End of inner exception stack trace ---
   at Shop.Program.Main()""",
    "/app/config.rb:2:in 'fetch': key not found: REGION (KeyError)": """\
/app/main.rb:5:in 'boot': cannot start (RuntimeError)
\tfrom /app/main.rb:9:in '<main>'
/app/config.rb:2:in 'fetch': key not found: REGION (KeyError)
\tfrom /app/main.rb:3:in 'boot'""",
    "thread 'main' panicked at src/main.rs:4:5: called `Option::unwrap()` on a `None` value": """\
thread 'main' panicked at src/main.rs:4:5:
called `Option::unwrap()` on a `None` value
stack backtrace:
   0: rust_begin_unwind
             at /rustc/library/std/src/panicking.rs:645:5
note: Some details are omitted""",
    "No such file or directory (os error 2) → Error: cannot load settings": """\
Error: cannot load settings

Caused by:
    0: reading /etc/app.toml
    1: No such file or directory (os error 2)""",
}


@pytest.mark.parametrize("cause", TRACES)
def test_a_trace_is_one_pattern_that_leads_with_its_root_cause(cause):
    digest = folded(["INFO starting", *TRACES[cause].split("\n")] * 3 + ["INFO bye"])
    (problem,) = digest.problems
    assert problem.text.startswith(cause)
    assert (problem.count, problem.first_line) == (3, 2)
    assert len(digest.patterns) == 3


@pytest.mark.parametrize("cause", TRACES)
def test_a_trace_inside_a_json_line_is_reduced_too(cause):
    record = {"ts": 1798884000.1, "level": "error", "msg": "gave up", "stack": TRACES[cause], "order": 7}
    (problem,) = folded([json.dumps(record)]).problems
    assert problem.text.startswith(f'ERROR gave up stack="{cause}')
    assert problem.text.endswith("order=7")


@pytest.mark.parametrize("piece", [7, 1 << 15])
def test_lines_after_a_python_message_belong_to_it_only_if_the_chain_goes_on(piece):
    opening = ["Traceback (most recent call last):", '  File "/app/db.py", line 4, in load']
    first = [*opening, "OSError: no session", "server closed the socket", ""]
    link = ["During handling of the above exception, another exception occurred:", ""]
    (chained,) = folded([*first, *link, *opening, "RuntimeError: no store"], piece).patterns
    assert chained.text == (
        "OSError: no session server closed the socket (at /app/db.py:4) → RuntimeError: no store"
    )
    apart = folded([*first, *["tick"] * 20], piece).patterns
    assert [(p.text, p.count, p.last_line) for p in apart] == [
        ("OSError: no session (at /app/db.py:4)", 1, 1),
        ("server closed the socket", 1, 4),
        ("tick", 20, 25),
    ]


def test_a_rare_error_outranks_many_variants_of_a_common_one():
    lines = [f"ERROR no cart for user {name} in region east" for name in words(3000)]
    lines.insert(1500, "ERROR no space for index shard in volume data")
    digest = folded(lines)
    assert [(p.count, p.first_line) for p in digest.problems] == [(1, 1501), (3000, 1)]


def test_numbers_that_matter_keep_lines_apart():
    lines = [f'"GET /cart HTTP/1.1" {status} {size}' for status in (200, 503) for size in (0, 17, 500)]
    lines += ["done errors=0", "done errors=7"]
    lines += [f"ERROR dial 10.0.0.{n}:{port} refused" for port in (5432, 6379) for n in (1, 2)]
    found = [(p.severity, p.count) for p in folded(lines).patterns]
    assert found == [("info", 3), ("error", 3), ("info", 1), ("error", 1), ("error", 2), ("error", 2)]


def test_endless_variety_is_bounded_counted_and_leaves_room_for_an_error():
    vocabulary = words(12_000)
    digest = folded([" ".join(vocabulary[n : n + 4]) for n in range(0, 12_000, 4)] + ["ERROR disk gone"])
    assert len(digest.patterns) < 1000
    assert sum(p.count for p in digest.patterns) + digest.lines_unkept == 3001
    assert "ERROR disk gone" in digest.render(400)
    assert "too varied" in digest.render(400)


def test_an_endless_line_is_cut_and_said_to_be():
    digest = folded(b"word " * 200_000 + b"\nERROR caf\xe9")
    assert (digest.lines_read, digest.lines_cut, digest.tail[-1]) == (2, 1, "ERROR caf�")
    assert "Overlong lines cut: 1." in digest.render(1000)


@pytest.mark.parametrize("piece", [999, 1 << 15, 1 << 20])
def test_the_end_of_an_overlong_line_is_kept_and_searched(piece):
    line = (
        "".join(f"\r{n}/2000 [#####     ] 12.5it/s" for n in range(2000))
        + " FATAL shard 7 has a bad checksum"
    )
    assert folded([line], piece).tail[-1].endswith("FATAL shard 7 has a bad checksum")
    matching = folded([line, "done"], piece, Grep("checksum", 0))
    assert (matching.matches, matching.lines_cut) == (1, 1)
    assert "shard 7" in matching.tail[0]


@pytest.mark.parametrize("credential", [f"password: {SECRET}", " ".join([BEGIN, *KEY_LINES, END])])
def test_no_cut_in_an_overlong_line_exposes_a_credential(credential):
    for cut in (16_384, 32_768):
        for shift in range(0, len(credential), len(credential) // 5):
            near, far = ("ab " * cut)[: cut - shift], "ab " * 25_000
            for line in (f"{far}{credential} {near}", f"{near} {credential} {far}"):
                for fragment in (SECRET[:6], SECRET[-6:], KEY_LINES[0][:8], KEY_LINES[-1][-8:]):
                    assert folded([line], grep=Grep(fragment, 0)).matches == 0


def test_a_match_in_the_middle_of_a_long_line_is_shown():
    line = "订单 ok " * 800 + "shard 7 has a bad checksum " + "item ok " * 800
    assert "shard 7 has a bad checksum" in folded([line], grep=Grep("checksum", 0)).tail[0]


@pytest.mark.parametrize(
    "sequence",
    [
        "\x1b[38:5:196m",
        "\x1b[>4;2m",
        "\x1b[?25l",
        "\x1b[2 q",
        "\x1b]8;;https://a.test\x1b\\",
        "\x1b]0;title\x07",
        "\x1bP+q544e\x1b\\",
        "\x1b)0",
        "\x1b7",
        "\x1bM",
        "\x9b31m",
        "\\u001b[1;31m",
    ],
)
def test_an_escape_sequence_is_removed_whole(sequence):
    assert folded([f"{sequence}ERROR{sequence} cannot open ledger"]).tail == ["ERROR cannot open ledger"]


@pytest.mark.parametrize("piece", [1, 50, 999, 1 << 15])
def test_credentials_across_lines_and_pieces_do_not_leak(piece):
    key = [f"{n:02}{KEY_LINES[0][2:]}" for n in range(60)]
    lines = [f"ERROR refused {SECRET}", BEGIN, *key, END, "- name: API_TOKEN", "  value: abc"]
    digest = folded([*lines, f"pass\x1b[1mword\x1b[0m={SECRET}"], piece)
    assert not any(leak in repr(digest) for leak in (SECRET, KEY_LINES[0][2:], "abc"))
    assert digest.problems[0].text == f"ERROR refused {MASK}"
    assert folded(lines, piece, Grep(KEY_LINES[0][2:20], 0)).matches == 0


@pytest.mark.parametrize("piece", [3, 1000])
def test_grep_shows_context_across_pieces(piece):
    digest = folded(["a", "b", "Timeout", "c", "d", "e", "refused"], piece, Grep("timeout|refused", 1))
    assert digest.tail == ["2- b", "3: Timeout", "4- c", "6- e", "7: refused"]
    assert (digest.matches, digest.lines_read) == (2, 7)


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("[error]", 1),
        ("f(x", 1),
        ("f(x)", 1),
        ("^a+!$", 1),
        ("(a+)+$", 0),
        ("失败", 1),
        (f"={SECRET[:4]}", 0),
    ],
)
def test_grep_takes_text_or_an_expression_and_cannot_probe_a_credential(pattern, matches):
    lines = ["[ERROR] f(x)", "a" * 5000 + "!", "连接失败", f"password={SECRET}"]
    assert folded(lines, grep=Grep(pattern, 0)).matches == matches


@pytest.mark.parametrize(("pattern", "context"), [("a" * 201, 0), ("a", -1), ("a", 21)])
def test_grep_refuses_what_is_past_its_limits(pattern, context):
    with pytest.raises(UserError):
        Grep(pattern, context)


ordinary = st.builds(
    "{} {} id={}".format,
    st.sampled_from(["INFO", "WARN", "ERROR"]),
    st.sampled_from(
        ["served the cart", "订单已保存", "cache miss for", *(f"hello there {w}" for w in words(12))]
    ),
    st.integers(0, 600) | st.uuids(),
)
trace_lines = st.sampled_from([line for trace in TRACES.values() for line in trace.split("\n")])
anything = st.lists(st.binary(max_size=20) | (ordinary | trace_lines).map(str.encode), max_size=30)


@seeded
@given(anything.map(b"\n".join), st.integers(1, 200))
def test_the_digest_does_not_depend_on_how_the_stream_is_cut(log, piece):
    digest = folded(log, piece)
    assert digest == folded(log)
    assert digest.bytes_read == len(log)
    assert digest.lines_read == log.count(b"\n") + (log[-1:] not in (b"", b"\n"))


@seeded
@given(st.lists(ordinary, min_size=20, max_size=80), st.integers(0, 80), st.integers(200, 1500))
def test_every_line_is_shown_or_declared_and_a_fatal_one_is_shown(lines, position, room):
    lines.insert(position, "FATAL the journal stopped")
    digest = folded(lines)
    assert len(digest.render(room)) <= room
    _, *rows = digest.render(room).split("\n")
    assert "FATAL the journal stopped" in rows
    left_out = int(rows.pop().split()[3].rstrip(",")) if rows[-1].startswith("Lines not shown") else 0
    assert sum(int(row.partition("×")[0]) if "×" in row else 1 for row in rows) + left_out == len(lines)


def test_help_text_is_not_mistaken_for_errors():
    usage = ["Usage:", "  app [flags]", "", "Flags:", "  --strict  exit with a fatal error on a missing key"]
    for log in (["unknown flag: --old", *usage], [*usage, "unknown flag: --old"]):
        assert [problem.text for problem in folded(log).problems] == ["unknown flag: --old"]
