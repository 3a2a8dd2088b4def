"""Every example in the README and the manual runs, and prints what the page says."""

import inspect
import re
import shutil
from pathlib import Path

import compiled
import pytest

import nsmfast

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_docs(page, tmp_path, monkeypatch):
    """A page's blocks run in order. A comment after `print(...)` is what that line must print.

    Its main.c is built with the export in firmware/, and must print what its comment says.
    """
    monkeypatch.chdir(tmp_path)
    printed = {}

    def note(*values):
        printed[inspect.currentframe().f_back.f_lineno] = " ".join(map(str, values))

    names = {"print": note}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if 'check("cc"' in block and not shutil.which("cc"):
            continue  # the wheel is also tested where there is no compiler
        printed.clear()
        exec(compile(block, page.name, "exec"), names)
        for number, line in enumerate(block.splitlines(), 1):
            if promise := re.fullmatch(r" *print\(.*\)  # (.*)", line):
                assert printed.get(number) == promise[1], line
    for main in re.findall(r"```c\n(/\* main\.c.*?)```", page.read_text("utf-8"), re.DOTALL):
        Path("main.c").write_text(main, "utf-8")
        sources = ["main.c", *Path("firmware").glob("*.c")]
        compiled.run("gcc", "-std=c99", *compiled.STRICT, "-Ifirmware", *sources, "-lm", "-omain")
        assert (
            compiled.run(shutil.which("main", path=tmp_path)).strip()
            == re.search(r"/\* prints (.*) \*/", main)[1]
        )


def test_the_version_is_that_of_the_changelog_and_the_citation():
    released = re.search(r"^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert nsmfast.__version__ == released[1]
    assert (
        f"version: {nsmfast.__version__}" in (ROOT / "CITATION.cff").read_text("utf-8").splitlines()
    )
