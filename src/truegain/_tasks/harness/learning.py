"""Whether a harness can learn at all. One that cannot needs no items set aside to learn from."""

import ast

from truegain._tasks.harness.candidates import harnesses
from truegain._tasks.shipped import syntax_of


def may_learn(source: str) -> bool:
    """Labelled items reach a harness only as the argument of `learn_from_batch`. In doubt, it may."""
    if source == harnesses()["no_memory"]:  # which keeps them for its subclasses, and shows none
        return False
    try:
        nodes = list(ast.walk(syntax_of(source)))
    except (SyntaxError, ValueError, RecursionError):
        return True
    methods = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == "learn_from_batch"]
    return not methods or any(_reads_its_argument(method) for method in methods)


def _reads_its_argument(method: ast.FunctionDef) -> bool:
    arguments = {node.arg for node in ast.walk(method.args) if isinstance(node, ast.arg)} - {"self"}
    names = {node.id for line in method.body for node in ast.walk(line) if isinstance(node, ast.Name)}
    return bool(arguments & names)
