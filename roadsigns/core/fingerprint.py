"""Digests of the code that a stage runs, found by following its imports.

Comments, docstrings, layout and messages are left out, since they change no result.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from roadsigns.core.errors import UserError
from roadsigns.core.paths import PACKAGE, is_hidden

# These start stages, watch them, spread their work and talk to the user.
WITHOUT_EFFECT = frozenset(
    ["stages", "roadsigns"]
    + [f"roadsigns.core.{name}" for name in ("errors", "fingerprint", "progress", "stage", "threads")]
)


def code_digests(roots: Iterable[str]) -> dict[str, str]:
    """A digest for each module of the library or the project that the modules `roots` import."""
    digests: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        name = waiting.pop()
        path = module_file(name)
        if name in digests or name in WITHOUT_EFFECT or path is None:
            continue
        code, imports = _read(name, path, path.read_bytes())
        digests[name] = digest(code.encode(), *map(Path.read_bytes, resources(path)))
        waiting += [*imports, name.rpartition(".")[0]]
    return dict(sorted(digests.items()))


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


def module_file(name: str) -> Path | None:
    """None for other libraries, and for names that are no module."""
    stem = (PACKAGE.parent if name.partition(".")[0] == "roadsigns" else Path()).joinpath(*name.split("."))
    return next(
        (path for path in (stem / "__init__.py", Path(f"{stem}.py")) if name and path.is_file()), None
    )


def resources(module: Path) -> list[Path]:
    """A package's templates and style sheets count as its code."""
    beside = sorted(module.parent.iterdir()) if module.name == "__init__.py" else []
    return [path for path in beside if path.is_file() and path.suffix != ".py" and not is_hidden(path.name)]


@cache
def _read(name: str, path: Path, source: bytes) -> tuple[str, list[str]]:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}. Correct it.") from None
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    imports = list(_imports(tree, package))
    return ast.unparse(_WithoutWords(imports).visit(tree)), imports


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)
            yield origin


class _WithoutWords(ast.NodeTransformer):
    def __init__(self, imports: list[str]) -> None:
        """A user's own function may be called `track` too."""
        self._ours = {name.rpartition(".")[2] for name in imports if name.startswith("roadsigns.core.")}

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        is_docstring = isinstance(node.value, ast.Constant)
        return None if is_docstring or self._called(node.value) == "say" else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if self._called(node) == "UserError":
            node.args = []
        elif self._called(node) == "track":
            node.args = node.args[:1]
        return self.generic_visit(node)

    def _called(self, node: ast.AST) -> str | None:
        name = node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None
        return name if name in self._ours else None
