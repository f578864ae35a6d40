"""Proves that one function refines another, or solves for an input on which it does not.

`run` takes a function through its ops on `terms` in place of numbers, by the rules in `ops/`.
`question` compares two such runs, and asks the `solver` where their terms are not the same.
`attempt` has the executor confirm the answer. Without a proof, `reaching` solves for inputs that
take rare branches.
"""
