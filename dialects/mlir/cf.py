"""`cf`: branch weights."""

from xdsl.dialects import cf
from xdsl.dialects.builtin import DenseArrayBase, i32

from ..compat import has_form, optional_property

optional_property(cf.ConditionalBranchOp, "branch_weights", DenseArrayBase.constr(i32))
has_form(
    cf.ConditionalBranchOp,
    "$cond (`weights` `(` $branch_weights^ `)`)? `,`"
    "$then_block (`(` $then_arguments^ `:` type($then_arguments) `)`)? `,`"
    "$else_block (`(` $else_arguments^ `:` type($else_arguments) `)`)? attr-dict",
)
