"""Vector ops on buffers and tensors: transfers, masked accesses, gathers and scatters."""

from .draft import Draft
from .families import Family
from .memrefs import contiguous
from .values import Value, ValueType, affine_map, listed
from .vectors import mask, write_maskable

feature = Family("transfers", "transfers transfers vectors memrefs tensors loops", "vector.")


def _window(draft: Draft, base: Value, lengths: dict[int, int]) -> str:
    """Subscripts from which that many elements along each of those dimensions are inside."""
    return draft.positions([size - lengths.get(at, 1) + 1 for at, size in enumerate(base.shape)])


def _transfer(draft: Draft, op: str, base: Value, vector: Value | None = None) -> None:
    rank, is_read = base.type.rank, op == "vector.transfer_read"
    count = draft.between(1, rank) if vector is None else vector.type.rank
    axes = list(range(rank - count, rank))
    if vector is None and draft.chance("odd form"):
        axes = draft.permutation(rank)[:count]
    inside = [draft.flip() for _ in axes]
    lanes = [
        draft.pick((base.shape[axis], draft.between(1, base.shape[axis] + (not is_inside))))
        for axis, is_inside in zip(axes, inside, strict=True)
    ]
    if vector is not None:
        lanes = list(vector.shape)
        inside = [size <= base.shape[axis] for axis, size in zip(axes, lanes, strict=True)]
    lengths = {axis: size for axis, size, fits in zip(axes, lanes, inside, strict=True) if fits}
    place = _window(draft, base, lengths)
    # A mask has the dimensions in the order of the base.
    mask_shape = tuple(size for _, size in sorted(zip(axes, lanes, strict=True)))
    masking = draft.word("operand operand region") if draft.chance("mask") else ""
    subscripts: list[object] = [*axes]
    if is_read and not masking and draft.chance("another type"):
        subscripts, lanes, inside = ["0", *subscripts], [2, *lanes], [True, *inside]
    type = base.type.held_in("vector").shaped(lanes)
    ending = f", {mask(draft, mask_shape)}" if masking == "operand" else ""
    ending += f" {{in_bounds = {str(inside).lower()}, "
    ending += f"permutation_map = {affine_map(rank, subscripts)}}}"
    if is_read:
        text = f"{op} {base}{place}, {draft.value(type.scalar)}{ending} : {base.type}, {type}"
        results = [type]
    else:
        text = f"{op} {vector or draft.value(type)}, {base}{place}{ending} : {type}, {base.type}"
        results = [base.type] if base.type.container == "tensor" else []
    write_maskable(draft, text, results, mask_shape, masking == "region")


@feature("transfer_read transfer_write")
def transfer(draft: Draft, op: str) -> None:
    _transfer(draft, op, draft.shaped(draft.word("memref tensor")))


@feature("transfer_write/of-read transfer_read/of-write")
def two_transfers(draft: Draft, op: str) -> None:
    """A copy by way of a vector, or a read of what was just written."""
    base = draft.shaped(draft.word("memref tensor"), 1, 2)
    if op == "vector.transfer_write":
        _transfer(draft, "vector.transfer_read", base)
        vector = draft.leftovers()[-1]
        if vector.type.rank <= base.type.rank:
            _transfer(draft, op, draft.argument(base.type), vector)
    else:
        _transfer(draft, "vector.transfer_write", base)
        _transfer(draft, op, draft.leftovers()[-1] if base.type.container == "tensor" else base)


@feature("load store")
def plain_access(draft: Draft, op: str) -> None:
    base = contiguous(draft)
    axes = range(base.type.rank)[-draft.between(1, 2) :]
    lengths = {axis: draft.between(1, base.shape[axis]) for axis in axes}
    type = base.type.held_in("vector").shaped(lengths.values())
    place = f"{base}{_window(draft, base, lengths)} : {base.type}, {type}"
    if op == "vector.load":
        draft.let(f"{op} {place}", type)
    else:
        draft.do(f"{op} {draft.value(type)}, {place}")


@feature("maskedload expandload maskedstore compressstore")
def masked_access(draft: Draft, op: str) -> None:
    base = contiguous(draft)
    type = base.type.held_in("vector").shaped([draft.between(1, base.shape[-1])])
    live, place = mask(draft, type.shape), _window(draft, base, {base.type.rank - 1: type.count})
    text = f"{op} {base}{place}, {live}, {draft.value(type)} : {base.type}, {live.type}, {type}"
    if op.endswith("load"):
        draft.let(f"{text} into {type}", type)
    else:
        draft.do(text)


@feature("gather scatter")
def indexed_access(draft: Draft, op: str) -> None:
    base = contiguous(draft)
    count = draft.between(1, base.shape[-1])
    offsets = list(range(count)) if draft.flip() else draft.permutation(base.shape[-1])[:count]
    type = base.type.held_in("vector").shaped([count])
    offsets_type = type.of(draft.word("i32 index"))
    at = draft.at_entry(f"arith.constant dense<{offsets}> : {offsets_type}", offsets_type)
    live, place = (
        mask(draft, type.shape),
        _window(draft, base, {base.type.rank - 1: max(offsets) + 1}),
    )
    text = f"{op} {base}{place} [{at}], {live}, {draft.value(type)} : "
    text += listed([base.type, offsets_type, live.type, type])
    if op == "vector.gather":
        draft.let(f"{text} into {type}", type)
    else:
        draft.do(text)


@feature("type_cast")
def whole_buffer(draft: Draft, op: str) -> None:
    base = contiguous(draft)
    vector = base.type.held_in("vector")
    type = ValueType(str(vector), (), "memref")
    view = draft.hide(draft.cast(op, base, type))
    draft.let(f"memref.load {view}[] : {type}", vector)
