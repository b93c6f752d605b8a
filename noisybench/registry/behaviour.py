"""A module's code without what cannot change a result, in a form that every Python version spells alike."""

import ast
from typing import Any

_DESCRIPTIONS = frozenset({"citation", "departures", "faithfulness"})
"""A method's class variables that only the docs read."""

_SPELLING = frozenset({"ctx", "kind", "type_comment", "type_ignores"})


def behaviour(node: Any) -> Any:
    """Plain lists and dicts. Empty fields are left out, since newer Pythons add such fields to old syntax."""
    if isinstance(node, list):
        return [behaviour(item) for item in node if not _is_inert(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return node
    fields = {name: behaviour(value) for name, value in _deciding_fields(node).items()}
    return [type(node).__name__, {name: value for name, value in fields.items() if value not in (None, [])}]


def _deciding_fields(node: ast.AST) -> dict[str, Any]:
    fields = {name: value for name, value in ast.iter_fields(node) if name not in _SPELLING}
    match node:
        case ast.ClassDef():
            fields["body"] = [_without_help(statement) for statement in node.body if not _describes(statement)]
        case ast.JoinedStr():  # some versions pad an f-string with empty pieces
            fields["values"] = [part for part in node.values if not (isinstance(part, ast.Constant) and not part.value)]
    return fields


def _is_inert(node: Any) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _describes(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name in _DESCRIPTIONS
    return False


def _without_help(statement: ast.stmt) -> ast.stmt:
    """Of an option, only the name, the type and the default; a search range decides no single cell."""
    match statement:
        case ast.AnnAssign(value=ast.Call(func=ast.Name(id="option"), args=[default, *_])):
            return ast.AnnAssign(statement.target, statement.annotation, default, statement.simple)
    return statement
