"""The clauses that a solver knows, indexed so that a query gets only those that bear on it.

Leaving a clause out never makes a proof wrong. At worst a condition is stated that others imply.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from ...dialects.check.terms import (
    TRUE,
    AnyOf,
    Atom,
    Compare,
    Condition,
    ForAll,
    Monomial,
    Term,
    atoms_of,
)

_MOST_CONNECTED = 32
"""A query gets all clauses that a chain of common topics leads to, if they are no more."""
_AT_EACH_END = 8
"""Otherwise it gets the first and last on each of its topics, which in unrolled code are the
extremes, if they speak of nothing else."""
_MOST_OTHERS = 6

Topic = Atom | int | None
"""A size or an integer; by its number, all elements of a value; or None, for a constant clause."""


def _topics_of(condition: Condition) -> dict[Topic, None]:
    leaves = (atom for atom in atoms_of(condition) if atom.subject >= 0 and atom.kind != "counter")
    return dict.fromkeys(atom.subject if atom.kind == "element" else atom for atom in leaves)


class KnownClauses:
    """A set of clauses, in the order in which they were added."""

    def __init__(self, clauses: Iterable[Condition] = ()) -> None:
        self._topics: dict[Condition, dict[Topic, None]] = {}
        self._by_topic: dict[Topic, dict[Condition, None]] = {}
        for clause in clauses:
            self.add(clause)

    def __iter__(self) -> Iterator[Condition]:
        return iter(self._topics)

    def __contains__(self, clause: Condition) -> bool:
        return clause in self._topics

    def add(self, clause: Condition) -> None:
        self._topics[clause] = _topics_of(clause) or {None: None}
        for topic in self._topics[clause]:
            self._by_topic.setdefault(topic, {})[clause] = None

    def discard(self, clause: Condition) -> None:
        for topic in self._topics.pop(clause, ()):
            del self._by_topic[topic][clause]

    def learn(self, clause: Condition) -> None:
        """Add the clause, and drop what it outdoes, as each step of unrolled code does."""
        # A clause that it outdoes has all of its topics, so the rarest one will do.
        rarest = min(_topics_of(clause), key=self._count, default=None)
        for other in self._ends_of(rarest):
            if _outdoes(clause, other):
                self.discard(other)
        self.add(clause)

    def bearing_on(self, query: Condition) -> list[Condition]:
        """The clauses that may help to refute the query."""
        asked = _topics_of(query)
        topics: list[Topic] = [None, *asked]
        seen = set(topics)
        connected: dict[Condition, None] = {}
        for topic in topics:
            for clause in self._by_topic.get(topic, ()):
                connected[clause] = None
                if len(connected) > _MOST_CONNECTED:
                    return self._nearest(asked)
                topics += [each for each in self._topics[clause] if each not in seen]
                seen.update(self._topics[clause])
        return list(connected)

    def _nearest(self, asked: dict[Topic, None]) -> list[Condition]:
        topics = [None, *sorted(asked, key=self._count)]
        own: list[Condition] = []
        others: list[Condition] = []
        for clause in dict.fromkeys(each for topic in topics for each in self._ends_of(topic)):
            has_other_topics = self._topics[clause].keys() - asked.keys() - {None}
            if has_other_topics:
                others.append(clause)
            else:
                own.append(clause)
        return own[:_MOST_CONNECTED] + others[:_MOST_OTHERS]

    def _count(self, topic: Topic) -> int:
        return len(self._by_topic.get(topic, ()))

    def _ends_of(self, topic: Topic) -> list[Condition]:
        """The newest clauses on a topic, and the oldest."""
        clauses = self._by_topic.get(topic, {})
        newest, oldest = islice(reversed(clauses), _AT_EACH_END), islice(clauses, _AT_EACH_END)
        return list(dict.fromkeys([*newest, *oldest]))


def _outdoes(strong: Condition, weak: Condition) -> bool:
    """Whether they differ only in constants, by which `strong` plainly implies `weak`."""
    match strong, weak:
        case Compare(first, ">="), Compare(second, ">="):
            return _symbolic(first) == _symbolic(second) and (second >= first) is TRUE
        case (AnyOf(firsts), AnyOf(seconds)) if len(firsts) == len(seconds):
            return all(map(_outdoes, firsts, seconds))
        case ForAll(limits, body), ForAll(other_limits, other_body):
            return limits == other_limits and _outdoes(body, other_body)
        case _:
            return strong == weak


def _symbolic(polynomial: Term) -> list[tuple[Monomial, int]]:
    return [summand for summand in polynomial.summands if summand[0]]
