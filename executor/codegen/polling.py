"""Rewrites the loops of a nest for Numba, so that they count exactly and can be stopped.

Compiled code sees Ctrl-C or a timeout only when it polls for signals. Each loop adds its turns to
`ticks`, and polls when enough have gathered. An innermost loop does so between strips of many
turns, which leaves its body free to be vectorized.
"""

import ast

_TICKS_BETWEEN_POLLS = 1 << 22
_STRIP = 1 << 20
_TICKS_OF_A_COPY = 1 << 14
"""What a turn counts for if it copies an array or a slice, whose size is not known here."""


def _tick(count: object, loop: ast.stmt) -> list[ast.stmt]:
    return ast.parse(
        f"ticks += {count}\nif ticks > {_TICKS_BETWEEN_POLLS}: ticks = 0; poll({loop.lineno})"
    ).body


def _ticks_of_a_turn(loop: ast.For | ast.While) -> int:
    methods = (node.attr for node in ast.walk(loop) if isinstance(node, ast.Attribute))
    return 1 if {"assign", "copy"}.isdisjoint(methods) else _TICKS_OF_A_COPY


def _is_innermost(loop: ast.For) -> bool:
    inside = (node for statement in loop.body for node in ast.walk(statement))
    return not any(isinstance(node, ast.For | ast.While) for node in inside)


def _loop(header: str, body: list[ast.stmt]) -> ast.stmt:
    [loop] = ast.parse(f"{header}: pass").body
    assert isinstance(loop, ast.For | ast.While)
    loop.body = body
    return loop


class Polling(ast.NodeTransformer):
    """`poll(line)` gets the line of the loop, and `turns(low, end, step)` cannot overflow."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        node.body[:0] = ast.parse("ticks = 0").body
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        self.generic_visit(node)
        node.body[:0] = _tick(_ticks_of_a_turn(node), node)
        return node

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        self.generic_visit(node)
        assert isinstance(node.iter, ast.Call)
        index, bounds = ast.unparse(node.target), list(map(ast.unparse, node.iter.args))
        turn, count, body = index, bounds[0], node.body
        if len(bounds) > 1:
            low, end, step, *_ = *bounds, "1"
            turn, count = f"{index}_turn", f"turns({low}, {end}, {step})"
            position = f"{index} = wrap(word({low}) + word({turn}) * word({step}))"
            body = [*ast.parse(position).body, *body]
        ticks = _ticks_of_a_turn(node)
        if ticks > 1 or not _is_innermost(node):
            return [_loop(f"for {turn} in range({count})", [*_tick(ticks, node), *body])]
        if all(bound.isdigit() and int(bound) <= _STRIP for bound in bounds):
            loop = _loop(f"for {turn} in range({count})", body)
            return [loop, *ast.parse(f"ticks += {count}").body]
        total, start, stop = f"{index}_turns", f"{index}_start", f"{index}_stop"
        strip = [
            *ast.parse(f"{stop} = {start} + min({total} - {start}, {_STRIP})").body,
            _loop(f"for {turn} in range({start}, {stop})", body),
            *_tick(f"{stop} - {start}", node),
            *ast.parse(f"{start} = {stop}").body,
        ]
        setup = ast.parse(f"{total} = {count}; {start} = 0").body
        return [*setup, _loop(f"while {start} < {total}", strip)]
