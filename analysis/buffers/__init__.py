"""How a function uses storage: which values alias, and when each is live.

Allocations and computed results own storage. Slices, reshapes and casts share their root's, and a
tensor's slice keeps all of it alive. A value that control flow hands on shares its source's, unless
it is a tensor with a slot, which is copied. Arguments, constants, globals and an unread
`tensor.empty` need no slot.

A value is live from its first write to its last read, on every path.

- Results, and written arguments: they live to the function's end.
- Calls: the callee's body gives its effects. A call is one step, so a callee cannot reuse an
  argument's bytes. It leaves at most 32 followed outputs in an arena.
- Stored addresses: the memref lives until it is deallocated.
- DMA: its buffers live until a wait on the same tag.
- Parallel loops: what the loop touches lives throughout. Iterations may not share a scratch view.
- A tensor of a view: an op that has it as its destination writes the view.
- `memref.dealloc`: on a view, it releases the whole arena.
- A write to the arena itself, or to a callee's subview: it hits every view.
- A view that is read first: it is an input, live from where its bytes were written. If then
  written, it is state, live to the end.
- A view of an entry point's argument that is written last: it is an output, live to the end.
"""
