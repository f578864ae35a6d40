"""Ways to build, instrument and run small programs."""

from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes import PASSES

MIN, MAX = -(2**63), 2**63 - 1


def function(signature, body, result=None):
    """`@main(signature)`, which returns `%r` if it has a `result` type."""
    head = f"func.func @main({signature})" + (f" -> {result}" if result else "")
    return f"{head} {{\n{body}\n" + (f"return %r : {result}" if result else "return") + "\n}\n"


def compiled(text, **options):
    return load(parse(text), **options)["main"]


def after_pass(text, name="generate-runtime-verification", **options):
    module = parse(text)
    PASSES[name]()(**options).apply(new_context(), module)
    module.verify()
    return module


def lowered(text, **options):
    """`@main` with its checks as `cf.assert`s, after a trip through text."""
    return compiled(str(after_pass(text, **options)), checks=False)


def failure_of(run, *arguments):
    try:
        run(*arguments)
    except CheckFailure as failure:
        return failure
    return None
