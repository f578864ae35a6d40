"""Drops the variables of a nest that only ever hold another variable's value.

A loop that updates a tensor in place hands the same array from one variable to the next. Numba
counts references at each such step, with atomic instructions, which short inner loops feel.
"""

import ast
from collections import Counter, defaultdict


def _moves(node: ast.AST) -> list[tuple[str, str]]:
    """The targets and sources of an assignment that only copies variables."""
    match node:
        case ast.Assign([ast.Name(target)], ast.Name(source)):
            return [(target, source)]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
            pairs = zip(targets, sources, strict=True)
            return [
                (a.id, b.id)
                for a, b in pairs
                if isinstance(a, ast.Name) and isinstance(b, ast.Name)
            ]
        case _:
            return []


def _stores(nodes: list[ast.AST]) -> Counter[str]:
    """In how many places each variable gets a value."""
    stores = Counter(
        n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    )
    stores.update(node.arg for node in nodes if isinstance(node, ast.arg))
    return stores


def _originals(nodes: list[ast.AST], stores: Counter[str]) -> dict[str, str]:
    """For each variable that is a copy, the variable that is assigned once and that it copies."""
    sources: dict[str, list[str]] = defaultdict(list)
    for target, source in (move for node in nodes for move in _moves(node)):
        sources[target].append(source)
    copies = {name for name, given in sources.items() if len(given) == stores[name]}
    originals: dict[str, str] = {}
    for name in copies:
        reached = [name]
        for each in reached:
            reached += [
                s for s in dict.fromkeys(sources[each]) if each in copies and s not in reached
            ]
        roots = [each for each in reached if each not in copies]
        if len(roots) == 1 and stores[roots[0]] == 1:
            originals[name] = roots[0]
    return originals


class _WithoutCopies(ast.NodeTransformer):
    def __init__(self, nodes: list[ast.AST]) -> None:
        self._stores = _stores(nodes)
        self._originals = _originals(nodes, self._stores)
        self._slices: set[tuple[str, str]] = set()
        """Each variable that holds a slice, with that slice."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        node.id = self._originals.get(node.id, node.id)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        target, source = ast.unparse(node.targets[0]), ast.unparse(node.value)
        names = (each.id for each in ast.walk(node) if isinstance(each, ast.Name))
        if isinstance(node.value, ast.Subscript) and all(self._stores[n] <= 1 for n in names):
            self._slices.add((target, source))
        return ast.copy_location(ast.Pass(), node) if target == source else node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        self.generic_visit(node)
        match node.value:
            case ast.Call(ast.Attribute(attr="assign"), [place, ast.Name(tile)]) if (
                tile,
                ast.unparse(place),
            ) in self._slices:
                # A tile that was updated in place is where it belongs already.
                return ast.copy_location(ast.Pass(), node)
            case _:
                return node


def without_copies(tree: ast.Module) -> ast.Module:
    """The source is in SSA form but for its loops' variables, so a lone original is up to date."""
    return _WithoutCopies(list(ast.walk(tree))).visit(tree)
