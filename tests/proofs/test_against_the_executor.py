"""A symbolic run, with numbers put in for its variables, gives what the executor gives."""

import os
from collections import Counter
from random import Random

import numpy as np

from xdsl_verify.compare.proof.arguments import SymbolicArguments
from xdsl_verify.compare.proof.calls import FinishedCall
from xdsl_verify.compare.proof.terms import FALSE, TRUE, either, some, substituted
from xdsl_verify.compare.proof.values import NoProof, SymbolicMemRef
from xdsl_verify.dialects.types import element_type_of, width_of
from xdsl_verify.executor import CheckFailure, ExecutionError, load
from xdsl_verify.frontend import parse
from xdsl_verify.hunt.generators import generate
from xdsl_verify.passes.insert_checks import expand_with_checks
from xdsl_verify.semantics import functions_in

EXAMPLES = int(os.environ.get("EXAMPLES", "100"))


def outputs_of(call):
    """The type and the elements of each result, and then of each memref argument."""
    values = [*zip(call.signature.results, call.results or (), strict=False)]
    arguments = zip(call.signature.arguments, call.arguments, strict=True)
    values += [(type, value) for type, value in arguments if isinstance(value, SymbolicMemRef)]
    return [(type, call.elements(value)) for type, value in values]


def check_input(function, call, outputs, arguments, model, random):
    run = call.run
    gap, fault, dropped = substituted([some(run.gaps), some(run.faults), run.dropped], model)
    if gap is not FALSE or fault.known is None or dropped.known is None:
        return "not modelled"
    given = arguments.concrete(model, random)
    try:
        returned, masks = function.with_masks(*given)
    except CheckFailure:
        assert (fault, dropped) == (TRUE, FALSE)
        return "undefined"
    except ExecutionError as error:
        assert (error.diagnostic.code, dropped) == ("unspecified", TRUE)  # noqa: PT017
        return "dropped"
    assert (fault, dropped) == (FALSE, FALSE)
    results = list(returned) if isinstance(returned, tuple) else [returned][: len(masks.results)]
    found = list(zip(results, masks.results, strict=True))
    found += [(given[at], masks.arguments[at]) for at in call.buffers]
    for (type, elements), (array, mask) in zip(outputs, found, strict=True):
        array = np.asarray(array)
        assert elements.shape == array.shape
        mask = np.broadcast_to(False if mask is None else mask, array.shape)
        undefined = substituted([either(e.poison, e.unwritten) for e in elements.flat], model)
        values = substituted([each.value for each in elements.flat], model)
        width = width_of(element_type_of(type))
        for at, is_undefined in enumerate(undefined):
            assert is_undefined.known is None or bool(is_undefined.known) == mask.flat[at]
            if width and is_undefined is FALSE and values[at].known is not None:
                assert (values[at].known - int(array.flat[at])) % 2**width == 0
    return "same"


def check_program(text, random):
    module = parse(text)
    expand_with_checks(module, ["empty-slice"])
    try:
        types = functions_in(module)["main"].argument_types
        arguments = SymbolicArguments(types, 2000, is_exact=True)
        call = FinishedCall(module, "main", arguments, 20_000, ())
        outputs = outputs_of(call)
    except NoProof as obstacle:
        return [obstacle.reason]
    function = load(module, skip=["empty-slice"], jit=False)["main"]
    models = [arguments.drawn(random, is_small=is_small) for is_small in (True, True, False)]
    return [check_input(function, call, outputs, arguments, each, random) for each in models]


def test_generated_programs():
    outcomes = Counter()
    for number in range(EXAMPLES):
        # A stride that is prime spreads a few numbers over all kinds of program.
        text = generate(0, number * 7)
        try:
            outcomes.update(check_program(text, Random(number)))
        except Exception as error:
            error.add_note(text)
            raise
    assert outcomes["same"] > EXAMPLES
