"""What an audit found: as a table, as JSON, as JUnit's XML and as GitHub's annotations."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any
from xml.etree import ElementTree

from ...compare.report.comparison import counted
from ...diagnostics.render import printable
from .results import Blame, PartResult, Status

_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def _lines_of(blame: Blame) -> list[str]:
    return [printable(line) for line in (*blame.details, f"to repeat: {blame.repeat}")]


@dataclass(frozen=True)
class Audit:
    """The verdicts on a test suite. `str` gives the report."""

    results: list[PartResult]
    files_without_pipeline: int
    unused_entries: int = 0
    """Those of the baseline that no blame has matched."""

    def _having(self, status: Status) -> list[PartResult]:
        return [each for each in self.results if each.status == status]

    def _causes(self, status: Status) -> Counter[str]:
        return Counter(each.cause for each in self._having(status))

    @property
    def status(self) -> int:
        """The command's exit status."""
        if any(each.new_blames for each in self.results):
            return 1
        return 0 if self._having("cleared") or self._having("blamed") else 2

    def counts(self) -> dict[str, int]:
        """The proved parts are among the cleared, and the known among the blamed."""
        return {
            "cleared": len(self._having("cleared")),
            "proved": sum(each.proved for each in self.results),
            "blamed": len(self._having("blamed")),
            "known": sum(not each.new_blames for each in self._having("blamed")),
            "not_compared": len(self._having("not compared")),
            "passed_over": len(self._having("passed over")),
        }

    def _table(self) -> Iterator[tuple[int, str]]:
        counts = self.counts()
        yield counts["cleared"], "cleared"
        if counts["cleared"]:
            yield counts["proved"], "  proved for all inputs"
            yield counts["cleared"] - counts["proved"], "  tested"
        if with_gaps := sum(bool(each.left_out) for each in self.results):
            yield with_gaps, "  of all these, with code or inputs left out (-v says which)"
        yield counts["blamed"], "blamed"
        if counts["known"]:
            yield counts["known"], "  in the baseline"
        yield counts["not_compared"], "not compared"
        for cause, number in self._causes("not compared").most_common():
            yield number, f"  {cause}"
        for cause, number in self._causes("passed over").most_common():
            yield number, f"passed over, as {cause}"

    def __str__(self) -> str:
        files = len({each.file for each in self.results})
        lines = [f"{counted(len(self.results), 'part')} of {counted(files, 'file')}:"]
        lines += (printable(f"{number:7}  {label}") for number, label in self._table())
        if self.files_without_pipeline:
            files = counted(self.files_without_pipeline, "other file")
            lines.append(f"{files} had no RUN line for mlir-opt, xdsl-opt or a --tool")
        if self.unused_entries:
            lines.append(f"{counted(self.unused_entries, 'blame')} of the baseline did not recur")
        for result in self.results:
            for blame in result.blames:
                known = " (in the baseline)" if blame.is_known else ""
                lines += ["", printable(f"{result.file}:{blame.line}: {blame.summary}{known}")]
                lines += (f"  {line}" for line in _lines_of(blame))
        return "\n".join(lines)

    def reasons(self) -> Iterator[str]:
        """A line for each part that was not compared, and for all that was left out of another."""
        for each in self._having("not compared"):
            yield printable(f"{each.file}:{each.line}: not compared: {each.message}")
        for each in self._having("cleared"):
            for sentence in each.left_out:
                yield printable(f"{each.file}:{each.line}: cleared, but {sentence}")

    def as_json(self) -> dict[str, Any]:
        """The fields of the JSON report."""
        return {
            "ok": self.status == 0,
            **self.counts(),
            "causes": dict(self._causes("not compared").most_common()),
            "files_without_pipeline": self.files_without_pipeline,
            "parts": list(map(asdict, self.results)),
        }

    def as_junit(self) -> bytes:
        """A test case for each part. Those that are known, or not compared, are skipped."""
        counts = self.counts()
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(
            root,
            "testsuite",
            name="xdsl-verify audit",
            tests=str(len(self.results)),
            failures=str(counts["blamed"] - counts["known"]),
            errors="0",
            skipped=str(counts["known"] + counts["not_compared"] + counts["passed_over"]),
        )
        for result in self.results:
            file = printable(result.file)
            case = ElementTree.SubElement(
                suite,
                "testcase",
                classname=file,
                name=printable(f"line {result.line}: {result.command}"),
                file=file,
                line=str(result.line),
                time=str(result.seconds),
            )
            if blames := result.new_blames:
                summary = printable(blames[0].summary)
                failure = ElementTree.SubElement(case, "failure", message=summary)
                lines = (line for b in blames for line in (printable(b.summary), *_lines_of(b)))
                failure.text = "\n".join(lines)
            elif result.status != "cleared":
                why = "in the baseline" if result.blames else result.message or result.cause
                ElementTree.SubElement(case, "skipped", message=printable(why))
        ElementTree.indent(root)
        text = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()

    def annotations(self) -> Iterator[str]:
        """Workflow commands, by which GitHub shows each new blame at its line."""
        for result in self.results:
            for blame in result.new_blames:
                file, title = (_property(text) for text in (result.file, blame.summary))
                message = _escaped("\n".join(_lines_of(blame)))
                yield f"::error file={file},line={blame.line},title={title}::{message}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _escaped(printable(text)).replace(":", "%3A").replace(",", "%2C")
