"""Every example in the README and the manual runs, and prints what its page says.

A page's blocks run in order, in an empty folder.

- A comment after `print(...)` is what that line prints. After "about", the numbers may differ a
  little, as a fit's do from one machine to another.
- A text block right after a python block is a report that it prints.
- The pictures that a page saves are those that it shows. To renew docs/images, run these tests with
  `--basetemp=FOLDER`, and copy the pictures from there.
- A page's main.c is built with the export in firmware/, and prints what its comment says.
"""

import difflib
import inspect
import re
import shutil
from pathlib import Path

import compiled
import matplotlib.pyplot as plt
import pytest

import nsmfast

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text("utf-8")
]
NUMBER = re.compile(r"-?\d[\d,]*(?:\.(\d+))?(?:e[-+]\d+)?")


def is_about(printed, promised):
    """Whether the words agree, and each number does to a fifth, or to one in its last digit."""
    return NUMBER.sub("#", printed) == NUMBER.sub("#", promised) and all(
        float(got[0]) == pytest.approx(float(told[0]), rel=0.2, abs=1.01 / 10 ** len(told[1] or ""))
        for got, told in zip(NUMBER.finditer(printed), NUMBER.finditer(promised), strict=True)
    )


def reads_alike(printed, shown):
    """Whether two reports have nearly the same words. Another machine may choose other terms."""
    words = (NUMBER.sub("#", report).split() for report in (printed, shown))
    return difflib.SequenceMatcher(None, *words, autojunk=False).ratio() > 0.9


def run_blocks(text, name):
    printed = {}

    def note(*values):
        printed[inspect.currentframe().f_back.f_lineno] = " ".join(map(str, values))

    names = {"print": note}
    for block, report in re.findall(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", text, re.S):
        if 'check("cc"' in block and not shutil.which("cc"):
            continue  # the wheel is also tested where there is no compiler
        printed.clear()
        exec(compile(block, name, "exec"), names)
        for number, line in enumerate(block.splitlines(), 1):
            if promise := re.fullmatch(r" *print\(.*\)  # (about )?(.*)", line):
                agrees = is_about if promise[1] else str.__eq__
                assert agrees(printed[number], promise[2]), f"{line} printed {printed[number]}"
        if report:
            (whole,) = printed.values()
            assert reads_alike(whole, report), whole


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_docs(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(lambda: plt.close("all"))
    text = page.read_text("utf-8")
    run_blocks(text, page.name)
    for picture in tmp_path.glob("*.png"):
        assert f"(images/{picture.name})" in text
    for main in re.findall(r"```c\n(/\* main\.c.*?)```", text, re.S):
        Path("main.c").write_text(main, "utf-8")
        sources = ["main.c", *Path("firmware").glob("*.c")]
        compiled.run("gcc", "-std=c99", *compiled.STRICT, "-Ifirmware", *sources, "-lm", "-omain")
        assert (
            compiled.run(shutil.which("main", path=tmp_path)).strip()
            == re.search(r"/\* prints (.*) \*/", main)[1]
        )


@pytest.mark.parametrize("contents", ["README.md", "docs/index.md"])
def test_the_contents_list_every_page_in_the_order_of_the_navigation(contents):
    pages = re.findall(r"^ +- (\S+\.md)$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.M)
    tables = (ROOT / contents).read_text("utf-8").partition("| Tutorial |")[2]
    assert pages and re.findall(r"\((?:docs/)?([a-z-]+\.md)\)", tables) == pages


def test_the_version_is_that_of_the_changelog_and_the_citation():
    released = re.search(r"^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert nsmfast.__version__ == released[1]
    assert (
        f"version: {nsmfast.__version__}" in (ROOT / "CITATION.cff").read_text("utf-8").splitlines()
    )
