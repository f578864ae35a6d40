"""Rewrites the loops of a nest for Numba, so that they count exactly and can be stopped.

Compiled code sees Ctrl-C or a timeout only when it polls for signals. Each loop adds its turns to
`ticks`, and polls when enough have gathered. An innermost loop must stay free to be vectorized. It
does not poll if its length is bounded by a constant or an array, and else between strips of turns.
"""

import ast

_TICKS_BETWEEN_POLLS = 1 << 22
_STRIP = 1 << 20
_TICKS_OF_A_LOOP = 1 << 10
"""What a turn counts for if it holds a loop. To add that one's true length slows short ones."""
_TICKS_OF_A_COPY = 1 << 14
"""What a turn counts for if it copies an array or a slice, whose size is not known here."""
_SMALL_TILE = 1 << 12
"""Loops with so few turns, such as those over a vector's lanes, count as one loop."""
_UNROLLED = 8
_LONGEST_UNROLLED_BODY = 8


def _tick(count: object, loop: ast.stmt) -> list[ast.stmt]:
    return ast.parse(
        f"ticks += {count}\nif ticks > {_TICKS_BETWEEN_POLLS}: ticks = 0; poll({loop.lineno})"
    ).body


def _ticks_of_a_turn(loop: ast.For | ast.While) -> int:
    methods = (node.attr for node in ast.walk(loop) if isinstance(node, ast.Attribute))
    if not {"assign", "copy"}.isdisjoint(methods):
        return _TICKS_OF_A_COPY
    return 1 if _is_innermost(loop) else _TICKS_OF_A_LOOP


def _constant_turns(node: ast.AST) -> float:
    """How many turns its loops take in all; infinite unless their lengths are literals."""
    inner = sum(map(_constant_turns, ast.iter_child_nodes(node)))
    match node:
        case ast.For(iter=ast.Call(args=[ast.Constant(int(length))])):
            return length * max(inner, 1) if length > 0 else 0
        case ast.For() | ast.While() | ast.Attribute(attr="assign" | "copy"):
            return float("inf")
        case _:
            return inner


def _is_innermost(loop: ast.For | ast.While) -> bool:
    inside = (node for statement in loop.body for node in ast.walk(statement))
    return not any(isinstance(node, ast.For | ast.While) for node in inside)


def _walks_an_array(loop: ast.For) -> bool:
    """Whether each turn accesses a further element, so that the array's end must end the loop."""
    moving = {ast.unparse(loop.target)}

    def moves(node: ast.AST) -> bool:
        match node:
            case ast.Name(id=name):
                return name in moving
            case ast.Call(func=ast.Name(id="wrap"), args=[inner]):
                return moves(inner)
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return moves(left) != moves(right)
            case ast.BinOp(inner, ast.Mult(), ast.Constant(value=scale)):
                return bool(scale) and moves(inner)
            case ast.Tuple(elts=indices):
                return any(map(moves, indices))
            case _:
                return False

    for statement in loop.body:
        match statement:
            case ast.Assign([ast.Name(id=name)], value) if moves(value):
                moving.add(name)
            case ast.Assign():
                accesses = (node for node in ast.walk(statement) if isinstance(node, ast.Subscript))
                if any(moves(access.slice) for access in accesses):
                    return True
            case _:
                pass
    return False


def _loop(header: str, body: list[ast.stmt]) -> ast.stmt:
    [loop] = ast.parse(f"{header}: pass").body
    assert isinstance(loop, ast.For | ast.While)
    loop.body = body
    return loop


def _checks_what_it_loads(loop: ast.For) -> bool:
    """Whether a short loop may stop at an integer that it reads, as one over indices does."""
    loaded: set[str] = set()
    for statement in loop.body if len(loop.body) <= _LONGEST_UNROLLED_BODY else ():
        match statement:
            case ast.Assign([ast.Name(id=name)], ast.Call(ast.Name(id="int"), [ast.Subscript()])):
                loaded.add(name)
            case ast.If(test, [ast.Expr(ast.Call(ast.Name(id="fail")))]):
                if any(isinstance(n, ast.Name) and n.id in loaded for n in ast.walk(test)):
                    return True
            case _:
                pass
    return False


def _unrolled(turn: str, count: str, body: list[ast.stmt]) -> list[ast.stmt]:
    """LLVM unrolls a loop with several exits only if its length is a constant."""
    total, group, member = f"{turn}_total", f"{turn}_group", f"{turn}_member"
    position = ast.parse(f"{turn} = {group} * {_UNROLLED} + {member}").body
    members = _loop(f"for {member} in range({_UNROLLED})", [*position, *body])
    return [
        *ast.parse(f"{total} = max({count}, 0)").body,
        _loop(f"for {group} in range({total} // {_UNROLLED})", [members]),
        _loop(f"for {turn} in range({total} - {total} % {_UNROLLED}, {total})", body),
    ]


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
        if _constant_turns(node) <= _SMALL_TILE:
            return [node]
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
        if ticks > 1:
            return [_loop(f"for {turn} in range({count})", [*_tick(ticks, node), *body])]
        is_short = all(bound.isdigit() and int(bound) <= _STRIP for bound in bounds)
        if _checks_what_it_loads(node) and _walks_an_array(node):
            return _unrolled(turn, count, body)
        if is_short or _walks_an_array(node):
            return [_loop(f"for {turn} in range({count})", body)]
        total, start, stop = f"{index}_turns", f"{index}_start", f"{index}_stop"
        strip = [
            *ast.parse(f"{stop} = {start} + min({total} - {start}, {_STRIP})").body,
            _loop(f"for {turn} in range({start}, {stop})", body),
            *_tick(f"{stop} - {start}", node),
            *ast.parse(f"{start} = {stop}").body,
        ]
        setup = ast.parse(f"{total} = {count}; {start} = 0").body
        return [*setup, _loop(f"while {start} < {total}", strip)]
