"""Stack traces, reduced to the root cause and the place in the program's own code.

A trace is fed line by line until it refuses one. Each runtime puts the root cause somewhere else:
Python and Go first, Java and Node last, .NET after its last arrow, Ruby in a later trace.
"""

import re

_LONGEST = 1000
_MOST_DETAILS = 4
_THROWN = re.compile(
    r'(?:Exception in thread "[^"]*" |Unhandled [Ee]xception[.:] |Uncaught |Caused by: |[ ]{6}(?=System\.))?'
    r"\[?(?:[\w$]+\.){0,15}[\w$]{0,80}(?:Exception|Error|Throwable)(?: [\[(]\w+[\])])?(?::|$)"
)
_RUBY = re.compile(r"[^\s:]+:\d+:in [`'][^']*': ")
_FRAME = re.compile(
    r"\s+(?:at \S|from [^\s:]+:\d|File \"|\.\.\. \d+ |--- End of |\S+\.go:\d)|--- End of |#\d+ [/{]"
)
_CAUSE = re.compile(r"Caused by:\s*|\s+(?:\[cause\]:|cause:|--->)\s+")
_LIBRARY = re.compile(
    r"^(?:java|javax|jdk|sun|kotlin|scala|System|Microsoft|org\.springframework|org\.apache)\."
    r"|node:|node_modules|-packages/|/lib/python|<frozen|/gems/|<internal|/src/runtime/|/pkg/mod/|<anonymous>"
)
_FATAL = re.compile(r'Exception in thread "main"|Unhandled |Uncaught |\S*OutOfMemoryError')


class Trace:
    """Java, Node, .NET, Ruby and Rust's error chains: a message, indented frames, and then causes."""

    links: tuple[str, ...] = ()
    """Lines that prove that the trace went on, even after lines that it refused."""

    def __init__(self, line: str) -> None:
        self.fatal = bool(_FATAL.match(line))
        self.outer = self.root = self.place = ""
        self._own_place = False
        self._details = 0
        self._frames = 0
        self._listing_causes = False
        self._begin(line)

    def _begin(self, line: str) -> None:
        if not _FRAME.match(line):
            self.outer = _message(line.partition(" ---> ")[0])
            self._caused_by(line.rpartition(" ---> ")[2])

    def take(self, line: str, labelled: bool) -> bool:
        """Whether the line is part of this trace. A labelled line has a level, such as INFO."""
        if _FRAME.match(line):
            self._frames += 1
            if not self._own_place and (frame := line.strip()).startswith(("at ", "from ")):
                self._at(frame.partition(" ")[2].rpartition("java.base/")[2].rstrip(" {"))
        elif cause := _CAUSE.match(line):
            self._listing_causes = cause.end() == len(line)
            if not self._listing_causes:
                self._caused_by(line[cause.end() :])
        elif _RUBY.match(line) and _RUBY.match(self.root) and line != self.outer:
            self._caused_by(line)
        elif line[:1].isspace() and self._listing_causes:
            self._caused_by(line.strip().lstrip("0123456789").removeprefix(": "))
        elif line[:1].isspace() and not labelled:
            if not self._frames or line.lstrip().startswith(("code:", "Detail:")):
                self.add_detail(line)
        else:
            return line in ("", "}", "Require stack:") or (not self._frames and line.startswith("- /"))
        return True

    def summary(self) -> str:
        """Empty if there were only frames."""
        if not self.root:
            return ""
        text = f"{self.root} (at {self.place})" if self.place and not _RUBY.match(self.root) else self.root
        return text if self.root.startswith(self.outer) else f"{text} → {self.outer[:200]}"

    def _caused_by(self, line: str) -> None:
        self.root, self.place, self._own_place, self._details, self._frames = _message(line), "", False, 0, 0

    def add_detail(self, line: str) -> None:
        if self.root and self._details < _MOST_DETAILS and (detail := line.strip()[:200]):
            # A wrapping exception often repeats the lines of its cause.
            self.root += "" if self.root.endswith(f" {detail}") else f" {detail}"
            self._details += 1

    def _at(self, place: str) -> None:
        """Keeps the innermost frame outside libraries, or else the innermost of all."""
        own = not _LIBRARY.search(place)
        if not self._own_place and (own or not self.place):
            self.place, self._own_place = place[:200], own


class _Python(Trace):
    _FILE = re.compile(r'\s+File "([^"]*)", line (\d+)')
    _DATABASE_DETAILS = ("DETAIL: ", "HINT: ", "LINE ")
    _FOOTNOTES = ("(Background on this error", "[SQL: ", "[parameters: ")
    links = ("During handling of the above exception", "The above exception was the direct cause")

    def _begin(self, line: str) -> None:
        self._in_frames, self._linked, self._message_goes_on = True, False, False

    def take(self, line: str, labelled: bool) -> bool:
        if not line or line.startswith(self._FOOTNOTES):
            return True
        if line.startswith(self.links):
            self._linked = True
        elif line.startswith("Traceback (most") and self._linked:
            self._begin(line)
        elif self._in_frames and line[0].isspace():
            if not self.root and (file := self._FILE.match(line)):
                # The innermost frame comes last here.
                own = not _LIBRARY.search(file[1])
                if own or not self._own_place:
                    self.place, self._own_place = f"{file[1][-200:]}:{file[2]}", own
        elif self._in_frames and (not labelled or _THROWN.match(line)):
            self._in_frames = False
            self.outer = _message(line)
            self._message_goes_on = not self.root and (line.endswith(":") or "validation error" in line)
            self.root = self.root or self.outer
        elif line.startswith(self._DATABASE_DETAILS) or (
            not labelled and self._details < _MOST_DETAILS and (self._message_goes_on or line[0].isspace())
        ):
            self.add_detail(line)
        else:
            return False
        return True


class _Go(Trace):
    _PART = re.compile(
        r"$|\t|goroutine \d|\[signal |created by |exit status \d|runtime stack:|\.\.\.|[\w./*()\[\]-]+\(.*\)$"
    )

    def _begin(self, line: str) -> None:
        self.fatal = True
        self.root = "" if line.startswith("goroutine ") else _message(line)

    def take(self, line: str, labelled: bool) -> bool:
        if line.startswith("\t") and ".go:" in line:
            self._at(line.split()[0])
        return bool(self._PART.match(line))


class _Rust(Trace):
    def _begin(self, line: str) -> None:
        self.fatal, self.root = True, _message(line)

    def take(self, line: str, labelled: bool) -> bool:
        if line.startswith(("note: ", "stack backtrace:")):
            self._details = _MOST_DETAILS
        elif (self.root.endswith(":") and not self._details) or (line[:1].isspace() and not labelled):
            self.add_detail(line)
        else:
            return False
        return True


_OPENERS: tuple[tuple[re.Pattern[str], type[Trace]], ...] = (
    (re.compile(r"Traceback \(most recent call last\)"), _Python),
    (re.compile(r"panic: |fatal error: |goroutine \d+ \["), _Go),
    (re.compile(r"thread '[^']*'(?: \(\d+\))? panicked at "), _Rust),
    (re.compile(f"{_THROWN.pattern}|{_RUBY.pattern}|{_FRAME.pattern}|Caused by:"), Trace),
)


def trace_opened_by(line: str) -> type[Trace] | None:
    if line.endswith("Traceback (most recent call last):"):
        return _Python
    return next((kind for opener, kind in _OPENERS if opener.match(line)), None)


def root_cause(lines: list[str]) -> str:
    """Of a text that holds a trace, such as a JSON line's `stack`. Empty if it holds none."""
    start = next((index for index, line in enumerate(lines) if trace_opened_by(line)), None)
    if start is None:
        return ""
    trace = (trace_opened_by(lines[start]) or Trace)(lines[start])
    for line in lines[start + 1 :]:
        trace.take(line, labelled=False)
    return " ".join([*lines[: min(start, 1)], trace.summary()]).strip()


def _message(line: str) -> str:
    return line.strip().removeprefix("Caused by: ")[:_LONGEST]
