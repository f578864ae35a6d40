"""`cf`: branch weights, and messages that are not UTF-8."""

from xdsl.dialects import cf
from xdsl.dialects.builtin import BytesAttr, DenseArrayBase, StringAttr, i32
from xdsl.ir import Attribute

from ..compat import has_form, optional_property, replaces, retype

optional_property(cf.ConditionalBranchOp, "branch_weights", DenseArrayBase.constr(i32))
has_form(
    cf.ConditionalBranchOp,
    "$cond (`weights` `(` $branch_weights^ `)`)? `,`"
    "$then_block (`(` $then_arguments^ `:` type($then_arguments) `)`)? `,`"
    "$else_block (`(` $else_arguments^ `:` type($else_arguments) `)`)? attr-dict",
)

# To MLIR a string is bytes. xDSL reads one that is not UTF-8 as a `BytesAttr`.
retype(cf.AssertOp, msg=StringAttr | BytesAttr)


def _message(op: cf.AssertOp) -> Attribute:
    message = op.properties["msg"]
    if isinstance(message, BytesAttr):
        return StringAttr(message.data.decode(errors="backslashreplace"))
    return message


def _set_message(op: cf.AssertOp, message: Attribute) -> None:
    op.properties["msg"] = message


replaces("msg", cf.AssertOp)(property(_message, _set_message))
has_form(cf.AssertOp)
