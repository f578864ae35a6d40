"""What a pass did to a program, read off the two texts without parsing them.

That is cheap enough to do for every program. It tells a real rewrite from a mere fold. And for a
reduced program, in which nothing else is left to change, it stands for the cause of the fault.
"""

import re
from collections import Counter
from dataclasses import dataclass

_OP = re.compile(r'^( *)(?:%[^=\n]*= )?"?([a-z_]\w*\.[\w.]+)(.*)', re.MULTILINE)
_TOKEN = re.compile(r"[\w.%^-]+")
_INCIDENTAL = re.compile(r".*(constant|const|const_shape|yield|return|\.func|\.module)")
"""Ops that come and go with any rewrite."""
_MOVED = "moved"


@dataclass(frozen=True)
class Change:
    """The gist of a rewrite."""

    ops: frozenset[str] = frozenset()
    """Such as "-scf.for" if there are fewer of them, "+scf.if" if it is new, and "moved"."""
    words: frozenset[str] = frozenset()
    """Such as "slt>sle", if the text is the same but for single words."""

    @property
    def is_fold(self) -> bool:
        """Whether ops only went away, as they do in every pass with a greedy driver."""
        return not self.words and all(mark.startswith("-") for mark in self.ops)

    @property
    def rewritten(self) -> list[str]:
        """The ops of which there are fewer."""
        return [mark[1:] for mark in self.ops if mark.startswith("-")]

    def includes(self, other: "Change") -> bool:
        """Whether all that happened in the other has happened here too."""
        if other.words and other.words <= self.words:
            return True
        return other.ops <= self.ops if other.ops else self == other


NO_CHANGE = Change()


def op_names(text: str) -> list[str]:
    """Without constants, terminators and functions."""
    return [name for _, name, _ in _ops(text)]


def _ops(text: str) -> list[tuple[str, str, str]]:
    """The indentation, the name and the rest of the line, for each op."""
    return [each for each in _OP.findall(text) if not _INCIDENTAL.fullmatch(each[1])]


def change_between(before: str, after: str) -> Change:
    """Both texts must come from the same printer."""
    old_ops, new_ops = _ops(before), _ops(after)
    old, new = (Counter(name for _, name, _ in ops) for ops in (old_ops, new_ops))
    marks = {f"-{name}" for name in old - new}
    # A pass that copies a loop copies whatever is in it, which says nothing about the pass.
    with_regions = {name for _, name, rest in new_ops if rest.endswith("{")}
    marks |= {f"+{name}" for name in new - old if name not in old or name in with_regions}
    if new.total() > old.total() and not marks:
        marks.add("copied")

    def places(ops: list[tuple[str, str, str]]) -> list[tuple[str, str]]:
        return [(indentation, name) for indentation, name, _ in ops if old[name] == new[name]]

    if places(old_ops) != places(new_ops):
        marks.add(_MOVED)
    is_in_place = len(old_ops) == len(new_ops) and _MOVED not in marks
    return Change(frozenset(marks), _replaced_words(before, after) if is_in_place else frozenset())


def _replaced_words(before: str, after: str) -> frozenset[str]:
    old_lines, new_lines = before.strip().splitlines(), after.strip().splitlines()
    if len(old_lines) != len(new_lines):
        return frozenset()
    replaced: set[str] = set()
    for old_line, new_line in zip(old_lines, new_lines, strict=True):
        if old_line == new_line:
            continue
        old, new = _TOKEN.findall(old_line), _TOKEN.findall(new_line)
        if len(old) != len(new):
            gone, come = (
                sorted(word for word in set(these) - set(those) if word[0].isalpha())
                for these, those in ((old, new), (new, old))
            )
            replaced.add(f"{' '.join(gone)}>{' '.join(come)}")
            continue
        for old_word, new_word in zip(old, new, strict=True):
            if old_word[0].isalpha() and new_word[0].isalpha() and old_word != new_word:
                replaced.add(_difference(old_word, new_word))
            elif old_word != new_word and op_names(old_line) and op_names(new_line):
                replaced.add(f"operands of {op_names(old_line)[0]}")
    return frozenset(replaced)


def _difference(old: str, new: str) -> str:
    """Without what the words share, so that `maxsi` to `minsi` is like `maxui` to `minui`."""
    while old and new and old[0] == new[0]:
        old, new = old[1:], new[1:]
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    return f"{old}>{new}"
