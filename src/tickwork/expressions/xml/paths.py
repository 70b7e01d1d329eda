"""XPath 1.0, by lxml, on documents that we have already read and so know to be harmless."""

import math
import operator
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

from lxml import etree

from tickwork import limits
from tickwork.allowance import limited
from tickwork.expressions.context import ExpressionError
from tickwork.expressions.printing import number_text
from tickwork.expressions.sizes import check_text, reserve
from tickwork.expressions.syntax import excerpt
from tickwork.expressions.xml.documents import DECLARATION, DOCTYPE, Node, write
from tickwork.expressions.xml.rewriting import rewritten

_NUMBER = re.compile(r"[ \t\r\n]*+-?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)[ \t\r\n]*+")
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def select(document: list[Node], path: str) -> bool | float | str | list[str | list[Node]]:
    """A node set holds text for each text node and attribute, and a document for anything else."""
    if len(path) > limits.EXPRESSION_CHARS:
        raise ExpressionError(f"The XPath is longer than {limits.EXPRESSION_CHARS:,} characters.")
    if path.strip() in ("/", ".", "/."):  # lxml cannot return the document itself.
        return [document]
    root = _tree(document)
    try:
        search = etree.XPath(rewritten(path), extensions=_extensions(path), regexp=False, smart_strings=False)
        with limited(limits.XPATH_SECONDS, "The XPath"):
            found: Any = search(root)
    except (etree.XPathError, ValueError) as error:
        hint = " Match names with *[local-name()='name']." if "prefix" in str(error) else ""
        raise ExpressionError(f"'{excerpt(path)}' is not a usable XPath: {error}.{hint}") from None
    if isinstance(found, str):
        check_text(len(found))
    if isinstance(found, bool | float | str):
        return found
    ours = dict(zip(root.iter("*"), _elements(document), strict=True)) if any(map(_is_element, found)) else {}
    return [[_standalone(ours[node], node)] if _is_element(node) else _kept(_text(node)) for node in found]


def _tree(document: list[Node]) -> Any:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    text = write((node for node in document if node.name not in (DECLARATION, DOCTYPE)), for_xpath=True)
    try:
        return etree.fromstring(text, parser)
    except etree.XMLSyntaxError as error:
        raise ExpressionError(f"The text is not well-formed XML: {error.msg}.") from None


def _extensions(path: str) -> dict[tuple[None, str], Callable[..., Any]]:
    """The functions that a rewritten path calls. lxml passes its context first."""
    give_up = time.thread_time() + limits.XPATH_SECONDS

    def in_time(_: object) -> bool:
        if time.thread_time() > give_up:
            raise ExpressionError(
                f"'{excerpt(path)}' takes longer than the limit of {limits.XPATH_SECONDS} seconds. "
                "A predicate that searches the document is run again for each node."
            )
        return True

    def compare(_: object, nodes: str | list[Any], comparison: str, number: float) -> bool:
        holds = _COMPARISONS[comparison]
        return any(holds(_number(node), number) for node in ([nodes] if isinstance(nodes, str) else nodes))

    def sum_of(_: object, nodes: object) -> float:
        if not isinstance(nodes, list):
            raise ValueError("sum() takes a path")
        return reduce(operator.add, map(_number, nodes), 0.0)  # Python's `sum` rounds otherwise since 3.12.

    return {
        (None, "in-time"): in_time,
        (None, "compare"): compare,
        (None, "sum-of"): sum_of,
        (None, "to-number"): lambda _, text: _number(text),
        (None, "to-text"): lambda _, number: number_text(number),
    }


def _number(node: Any) -> float:
    return float(text) if _NUMBER.fullmatch(text := _text(node)) else math.nan


def _text(node: Any) -> str:
    if isinstance(node, str):
        return node
    if isinstance(node, tuple):  # A namespace, as its prefix and its URI.
        return str(node[1])
    return str(node.xpath("string()") if len(node) else node.text or "")


def _kept(text: str) -> str:
    reserve(items=1, chars=len(text))
    return text


def _is_element(node: Any) -> bool:
    """To lxml, comments and instructions are elements too."""
    return etree.iselement(node) and isinstance(node.tag, str)


def _elements(nodes: list[Node]) -> Iterator[Node]:
    """In document order."""
    for node in nodes:
        if node.is_element:
            yield node
            yield from _elements(node.children)


def _standalone(node: Node, theirs: Any) -> Node:
    """The element with the namespaces that it inherits, each declared where it is first used, as in .NET."""
    inherited = {f"xmlns:{prefix}" if prefix else "xmlns": uri for prefix, uri in theirs.nsmap.items() if uri}
    return _declaring(node, inherited)


def _declaring(node: Node, undeclared: dict[str, str]) -> Node:
    if not undeclared or not node.is_element:
        return node
    reserve(items=4)
    names = [node.name, *(name for name in node.attributes if ":" in name)]
    used = [f"xmlns:{name.partition(':')[0]}" if ":" in name else "xmlns" for name in reversed(names)]
    added = {key: undeclared[key] for key in used if key in undeclared and key not in node.attributes}
    attributes = node.attributes | added
    rest = {key: uri for key, uri in undeclared.items() if key not in attributes}
    return replace(node, attributes=attributes, children=[_declaring(child, rest) for child in node.children])
