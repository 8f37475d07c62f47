"""Confines a query to the caller's namespaces, and bounds the work that it asks for.

The text that was given is never sent. It is parsed, and a new query is written from the tree with
the caller's namespaces added to every selector. So what the parser misread, or this module does not
know, cannot reach Prometheus. The parser's own printer is not used: it does not escape strings.
"""

import json
import re
import string
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Any

import promql_parser as ast

from agent.cluster.scope import Scope
from agent.errors import UserError
from agent.i18n import t
from agent.metrics.config import PrometheusSettings

MAX_CHARACTERS = 2000
MAX_DEPTH = 50
MAX_SELECTORS = 30
MAX_SUBQUERY_POINTS = 50_000
MAX_LABEL_COPIES = 50
_USUAL_SUBQUERY_STEP = timedelta(minutes=1)

# Each works on its arguments alone. `info` is left out, because it selects series by itself.
_FUNCTIONS = re.compile(
    "(absent|avg|count|last|mad|max|min|present|quantile|stddev|stdvar|sum)_over_time"
    "|histogram_(avg|count|fraction|quantile|stddev|stdvar|sum)|a?(cos|sin|tan)h?|clamp(_max|_min)?"
    "|day_of_(month|week|year)|days_in_month|hour|minute|month|year|time|timestamp"
    "|abs|ceil|deg|exp|floor|ln|log10|log2|pi|rad|round|sgn|sqrt|sort(_by_label)?(_desc)?"
    "|changes|i?delta|deriv|increase|i?rate|predict_linear|resets|holt_winters|double_exponential_smoothing"
    "|absent|label_join|label_replace|scalar|vector"
)
_AGGREGATIONS = re.compile("avg|bottomk|count|count_values|group|max|min|quantile|stddev|stdvar|sum|topk")
_OPERATORS = re.compile(r"[-+*/%^]|[=!]=|[<>]=?|and|or|unless|atan2")
_NAME = re.compile("[a-zA-Z_:][a-zA-Z0-9_:]*")
_LABEL = re.compile("[a-zA-Z_][a-zA-Z0-9_]*")
_MATCHES = (
    (ast.MatchOp.Equal, "="),
    (ast.MatchOp.NotEqual, "!="),
    (ast.MatchOp.Re, "=~"),
    (ast.MatchOp.NotRe, "!~"),
)
_NAMESPACE_CHARACTERS = string.ascii_lowercase + string.digits + "-"


def confine(
    query: str, scope: Scope, settings: PrometheusSettings, seconds: float = 0, longest: int = MAX_CHARACTERS
) -> str:
    """The query to send in place of this one, when it is evaluated over the last `seconds`."""
    if len(query) > longest:
        raise UserError(t("A query may have at most {count} characters.", count=longest))
    try:
        return _Writer(scope, settings).write(ast.parse(query), seconds, 0)
    except RecursionError:
        raise _too_complex() from None
    except (ValueError, OverflowError) as error:
        raise UserError(t("That is not valid PromQL: {problem}", problem=str(error)[:300])) from None


def quoted(text: str) -> str:
    """A PromQL string. Every escape that JSON writes means the same there."""
    return json.dumps(text, ensure_ascii=False)


class _Writer:
    def __init__(self, scope: Scope, settings: PrometheusSettings) -> None:
        self._scope = scope
        self._settings = settings
        self._selectors = 0
        self._added = [f"{name}={quoted(value)}" for name, value in settings.labels.items()]
        if not scope.everything:
            label, allowed = settings.namespace_label, "|".join(map(_glob_as_regex, scope.namespaces))
            # A regular expression that matches "" would also select series that lack the label.
            self._added += [f"{label}=~{quoted(allowed)}", f'{label}!=""']

    def write(self, node: Any, reach: float, depth: int, copies: int = 1) -> str:
        """The expressions around this one look `reach` seconds back, and repeat a label `copies` times."""
        if depth > MAX_DEPTH:
            raise _too_complex()
        self._check_reach(reach)
        if (copies := copies * _label_copies(node)) > MAX_LABEL_COPIES:
            raise UserError(t("A query may repeat a label at most {count} times.", count=MAX_LABEL_COPIES))

        def inner(child: Any) -> str:
            return self.write(child, reach, depth + 1, copies)

        match node:
            case ast.NumberLiteral():
                return repr(node.val) if node.val >= 0 else f"({node.val!r})"
            case ast.StringLiteral():
                return quoted(node.val)
            case ast.ParenExpr():
                return f"({inner(node.expr)})"
            case ast.UnaryExpr():
                return f"-{inner(node.expr)}"
            case ast.BinaryExpr():
                operator = _known(_OPERATORS, node.op) + _matching(node.modifier)
                return f"{inner(node.lhs)} {operator} {inner(node.rhs)}"
            case ast.AggregateExpr():
                arguments = ", ".join(inner(part) for part in (node.param, node.expr) if part is not None)
                return f"{_known(_AGGREGATIONS, node.op)}{_grouping(node.modifier)}({arguments})"
            case ast.Call():
                return f"{_known(_FUNCTIONS, node.func.name)}({', '.join(map(inner, node.args))})"
            case ast.VectorSelector():
                return self._selector(node, reach, None)
            case ast.MatrixSelector():
                return self._selector(node.vector_selector, reach, node.range)
            case ast.SubqueryExpr() if node.range:
                reach += _seconds(node.range) + _seconds(node.offset)
                inside = self.write(node.expr, reach, depth + 1, copies)
                if reach / _seconds(node.step or _USUAL_SUBQUERY_STEP) > MAX_SUBQUERY_POINTS:
                    raise UserError(t("A subquery has too many points. Give it a longer step."))
                return f"{inside}[{_duration(node.range)}:{_duration(node.step)}]{_shift(node)}"
        raise _unsupported(type(node).__name__)

    def _selector(self, node: ast.VectorSelector, reach: float, window: timedelta | None) -> str:
        self._selectors += 1
        if self._selectors > MAX_SELECTORS:
            raise _too_complex()
        self._check_reach(reach + _seconds(window) + _seconds(node.offset))
        if node.matchers.or_matchers:
            raise _unsupported("{… or …}")
        name = _known(_NAME, node.name) if node.name else ""
        matchers = ",".join([*map(self._matcher, node.matchers.matchers), *self._added])
        return f"{name}{{{matchers}}}{f'[{_duration(window)}]' if window else ''}{_shift(node)}"

    def _matcher(self, matcher: ast.Matcher) -> str:
        sign = next(sign for operator, sign in _MATCHES if operator == matcher.op)
        # The added matchers would leave nothing, but "no data" would mislead.
        if (matcher.name, sign) == (self._settings.namespace_label, "=") and not self._scope.allows(
            matcher.value
        ):
            raise UserError(
                t("This conversation may not read metrics of `{namespace}`.", namespace=matcher.value)
            )
        return f"{_label(matcher.name)}{sign}{quoted(matcher.value)}"

    def _check_reach(self, seconds: float) -> None:
        if seconds > self._settings.max_days * 86400:
            raise UserError(
                t(
                    "A query may look back at most {days:g} days, counting its ranges and offsets.",
                    days=self._settings.max_days,
                )
            )


def _label_copies(node: Any) -> int:
    """Nested calls multiply a label's length, and Prometheus has no limit on the memory that this takes."""
    match node:
        case ast.Call() if node.func.name == "label_join":
            return max(len(node.args) - 3, 1)
        case ast.Call() if node.func.name == "label_replace":
            replacement: Any = node.args[2]
            while isinstance(replacement, ast.ParenExpr):
                replacement = replacement.expr
            return max(str(replacement.val).count("$"), 1)
    return 1


def _glob_as_regex(pattern: str) -> str:
    """Each part becomes the characters that `Scope` itself would accept there, so the two cannot disagree."""
    parts = []
    for part in re.findall(r"\[!?+\]?+[^\]]*\]|.", pattern, re.DOTALL):
        accepted = "".join(c for c in _NAMESPACE_CHARACTERS if fnmatchcase(c, part))
        if not accepted:
            return ""
        parts.append("[a-z0-9-]*" if part == "*" else accepted if len(accepted) == 1 else f"[{accepted}]")
    return "".join(parts)


def _matching(modifier: ast.BinModifier | None) -> str:
    if modifier is None:
        return ""
    if modifier.fill_values.lhs is not None or modifier.fill_values.rhs is not None:
        raise _unsupported("fill")
    text = " bool" if modifier.return_bool else ""
    side = ""
    if modifier.card == ast.VectorMatchCardinality.ManyToOne:
        side = f" group_left{_labels(modifier.group_labels)}"
    elif modifier.card == ast.VectorMatchCardinality.OneToMany:
        side = f" group_right{_labels(modifier.group_labels)}"
    if matching := modifier.matching:
        word = "on" if matching.type == ast.LabelModifierType.Include else "ignoring"
        text += f" {word}{_labels(matching.labels)}"
    return text + side


def _grouping(modifier: ast.AggModifier | None) -> str:
    if modifier is None:
        return ""
    return f" {'by' if modifier.type == ast.AggModifierType.By else 'without'}{_labels(modifier.labels)} "


def _shift(node: ast.VectorSelector | ast.SubqueryExpr) -> str:
    if _seconds(node.offset) < 0:
        raise _unsupported("offset -…")
    text = f" offset {_duration(node.offset)}" if node.offset else ""
    if node.at is None:
        return text
    if node.at.type == ast.AtModifierType.At:
        raise _unsupported("@ TIMESTAMP")
    return f"{text} @ {'start' if node.at.type == ast.AtModifierType.Start else 'end'}()"


def _labels(names: list[str] | None) -> str:
    return f"({','.join(map(_label, names or []))})"


def _label(name: str) -> str:
    return name if _LABEL.fullmatch(name) else quoted(name)


def _seconds(length: timedelta | None) -> float:
    return length.total_seconds() if length else 0


def _duration(length: timedelta | None) -> str:
    return f"{round(_seconds(length) * 1000)}ms" if length else ""


def _known(allowed: re.Pattern[str], word: object) -> str:
    if not allowed.fullmatch(str(word)):
        raise _unsupported(str(word))
    return str(word)


def _unsupported(what: str) -> UserError:
    return UserError(t("`{what}` cannot be used in a query here.", what=what))


def _too_complex() -> UserError:
    return UserError(
        t(
            "A query may have at most {selectors} selectors and {depth} levels.",
            selectors=MAX_SELECTORS,
            depth=MAX_DEPTH,
        )
    )
