"""Only a type's own file may know its name. Every other file reads the record."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest

import tickwork
from tickwork.definition.trigger_types import TRIGGER_TYPES
from tickwork.definition.types import CallKind, action_types

SOURCE = Path(tickwork.__file__).parent
TITLES = {declared.title for declared in (*action_types().values(), *TRIGGER_TYPES.values())}
NAMES = {title.lower() for title in TITLES}
# `Until` or `Table` may be any word, but `HttpWebhook` is a type wherever it stands. An input is named apiManagement.
UNMISTAKABLE = {title.lower() for title in TITLES if not title[1:].islower()} - {"apimanagement"}
ABOUT_A_TYPE = re.compile(r"\b(type|kind)\b")
NAME_OF_A_TYPE = re.compile(r"\.type\.(name|title)\b|str\([\w.]+\.type\)")


def texts(node):
    """The strings that a node is, or lists."""
    if isinstance(node, ast.Constant):
        return [node.value.lower()] if isinstance(node.value, str) else []
    parts = node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", ())
    return [part.value.lower() for part in parts if isinstance(getattr(part, "value", None), str)]


def operands(node):
    """The values that a node compares with one another."""
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if isinstance(node, ast.Match):
        return [node.subject, *(n.value for n in ast.walk(node) if isinstance(n, ast.MatchValue))]
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("startswith", "endswith"):
        return [node.func.value, *node.args]
    return []


def offences(source, own=frozenset()):
    found = []
    for node in ast.walk(ast.parse(source)):
        listed, compared = set(texts(node)) - own, operands(node)
        spelled = " ".join(map(ast.unparse, compared))
        named = {text for operand in compared for text in texts(operand)} & NAMES - own
        if (
            listed & UNMISTAKABLE
            or (len(listed) > 1 and listed <= NAMES)
            or (named and ABOUT_A_TYPE.search(spelled))
            or NAME_OF_A_TYPE.search(spelled)
        ):
            found.append(f"{node.lineno}: {ast.unparse(node)[:100]}")
    return found


def declared_in(path):
    if path.parent.name == "actions":
        module = import_module(f"tickwork.actions.{path.stem}".removesuffix(".__init__"))
        return {declared.name for declared in getattr(module, "TYPES", ())}
    tables = {"definition/trigger_types.py": TRIGGER_TYPES, "definition/types.py": CallKind}
    return set(tables.get(path.relative_to(SOURCE).as_posix(), ()))


def test_no_file_compares_or_lists_the_name_of_a_type_that_it_does_not_declare():
    found = [
        f"{path.relative_to(SOURCE)}:{offence}"
        for path in SOURCE.rglob("*.py")
        for offence in offences(path.read_text(encoding="utf-8"), declared_in(path))
    ]
    assert not found, "\n".join(found)


def test_no_page_of_the_console_names_a_type():
    for path in (*SOURCE.rglob("*.html"), *SOURCE.rglob("*.js")):
        assert UNMISTAKABLE.isdisjoint(re.findall(r"\w+", path.read_text(encoding="utf-8").lower())), path


@pytest.mark.parametrize(
    "source",
    [
        'call.kind == "workflow"',
        'word(trigger, "type") in ("Request",)',
        "action.type.name in SOME_TABLE",
        'action.type.title.endswith("Variable")',
        'KIND = "httpwebhook"',
        'LOOPS = {"foreach", "until"}',
        'NEEDS = {"http": 1, "function": 2}',
        'match kind:\n case "wait": pass',
    ],
)
def test_the_scan_finds(source):
    assert offences(source)


@pytest.mark.parametrize(
    "source",
    ['scheme in ("http", "https")', 'member(inputs, "until")', "action.type.calls is CallKind.HTTP"],
)
def test_the_scan_passes(source):
    assert not offences(source)


def test_a_supported_action_says_what_it_does_and_an_unsupported_one_can_be_mocked():
    for declared in action_types().values():
        assert (declared.behaviour is not None) == declared.supported, declared.title
        sends = declared.behaviour is None or declared.behaviour.answered is not None
        assert (declared.calls is not None) == sends, declared.title


def test_secrets_and_unevaluated_members_are_declared_where_their_readers_look():
    for declared in (*action_types().values(), *TRIGGER_TYPES.values()):
        for member in declared.members:
            if member.secret or member.evaluated.name == "NEVER":
                assert member.path.rpartition(".")[0] == "inputs", (declared.title, member.path)
