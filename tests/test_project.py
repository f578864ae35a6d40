"""The examples in the README and the manual work, and the tree is what the package says."""

import os
import re
import tomllib
from graphlib import TopologicalSorter

import pytest

from support import BIN, ROOT, run
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import verify

# These pages have tests of their own, which set up what their examples need.
TESTED_ELSEWHERE = {
    "buffer-plan-reference",
    "buffer-plans",
    "development",
    "figures",
    "reading",
    "static-verifiers",
    "your-own-dialect",
}
PAGES = [
    "README.md",
    *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md") if p.stem not in TESTED_ELSEWHERE),
]
LAYERS = [
    "dialects",
    "diagnostics",
    "frontend",
    "semantics",
    "analysis",
    "verifiers",
    "passes",
    "executor",
    "extensions",
    "compare",
    "hunt",
    "tools",
]


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    blocks = re.findall(r"```(python|mlir|console)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(text, {})
        elif language == "mlir":
            assert verify(parse(text)) == []
        for session in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, _, shown = session.partition("\n")
            printed = run("sh", "-c", f"{command} 2>&1").stdout
            pieces = re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.MULTILINE)
            pattern = ".*".join(map(re.escape, pieces))
            assert re.fullmatch(pattern, printed, re.DOTALL), printed


def test_links_lead_to_a_page_and_its_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for target, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            text = (page.parent / target if target else page).read_text()
            titles = re.findall("^#+ (.+)", text, re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
            assert not heading or heading in anchors, (page, target, heading)


def test_each_figure_names_a_benchmark_and_the_readme_only_repeats_figures():
    page = (ROOT / "docs/figures.md").read_text()
    benchmarks = set(re.findall(r"\| `(\w+)` \|$", page, re.MULTILINE))
    assert benchmarks
    assert benchmarks <= {path.stem for path in ROOT.glob("benchmarks/*.py")}
    headlines = (ROOT / "README.md").read_text().partition("## Figures")[2].partition("\n## ")[0]
    number = r"\d+(?:[.,]\d+)?"
    assert set(re.findall(number, headlines)) <= set(re.findall(number, page))


def test_every_folder_of_code_is_packaged():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = {path.parent.name for path in ROOT.glob("*/__init__.py")}
    assert folders == set(LAYERS)
    assert setuptools["package-dir"] == {f"xdsl_verify.{name}": name for name in folders}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_those_above_it(layer):
    for path in (ROOT / layer).rglob("*.py"):
        up = r"\." * (len(path.relative_to(ROOT).parts))
        imported = set(re.findall(rf"from {up}(\w+)", path.read_text()))
        assert imported <= set(LAYERS[: LAYERS.index(layer)]), path


def test_the_parts_of_the_executor_import_each_other_in_no_circle():
    """A part is a file or folder of `executor/`. Imports in functions and for types count too."""
    imports = {}
    for path in (ROOT / "executor").rglob("*.py"):
        place = path.relative_to(ROOT / "executor").with_suffix("").parts
        up = r"\." * len(place)
        imports.setdefault(place[0], set()).update(re.findall(rf"from {up}(\w+)", path.read_text()))
    assert "codegen" in imports["ops"]
    TopologicalSorter({part: used - {part} for part, used in imports.items()}).prepare()
