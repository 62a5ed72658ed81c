"""Evaluates one ClassAd expression at a time, with HTCondor's own evaluator."""

import math
import re
from functools import lru_cache

LONGEST_EXPRESSION = 4096
"""HTCondor's parser recurses, so a longer expression could overflow the stack."""

STRING = re.compile(r'"(?:\\"|[^"])*"')
_NAME = re.compile(r"(?<![\w.])(?:my\.)?([a-z_]\w*)\b(?!\s*\()")
_KEYWORDS = {"true", "false", "undefined", "error", "is", "isnt", "target", "my"}
# These would give another value at each ingest, or reach names that cannot be foreseen.
_UNREPEATABLE = re.compile(r"\b(?:time|random|eval)\s*\(|\bcurrenttime\b", re.IGNORECASE)


@lru_cache(maxsize=4096)
def references(expression: str) -> frozenset[str]:
    """The lower-case names of the attributes that an expression may read from its own ad."""
    if len(expression) > LONGEST_EXPRESSION:
        return frozenset()
    return frozenset(_NAME.findall(STRING.sub("", expression).lower())) - _KEYWORDS


@lru_cache(maxsize=32768)
def evaluate(name: str, ad: str) -> str | None:
    """An attribute of a small ad, as a literal; None if it has no number, string or truth value."""
    import classad2

    try:
        lines = "".join(map(_checked, ad.split("\n")))
        value = classad2.parseOne(lines, classad2.ParserType.Old).eval(name)
    except classad2.ClassAdException, KeyError, ValueError, StopIteration:
        return None
    return None if isinstance(value, classad2.Value) else literal(value)


@lru_cache(maxsize=4096)
def _checked(line: str) -> str:
    """A line that is safe to parse. A bad expression becomes `error`; an unrepeatable one raises.

    The parser of whole ads would take `12x` for 12, and silently stop at any other bad line.
    """
    import classad2

    name, _, expression = line.partition(" = ")
    code = STRING.sub('""', expression)
    if not name:
        return ""
    if expression.isascii() and expression.isdigit():
        return f"{line}\n"
    if len(code) > LONGEST_EXPRESSION or _UNREPEATABLE.search(code):
        raise ValueError(line)
    try:
        classad2.ExprTree(code)
    except classad2.ClassAdException:
        return f"{name} = error\n"
    return f"{line}\n"


def literal(value: object) -> str | None:
    """A value as history files write it, where the only escape is a backslash before a quote."""
    if isinstance(value, str):
        return '"' + value.replace('"', '\\"') + '"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) and math.isfinite(value):
        return repr(value)
    return None
