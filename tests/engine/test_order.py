"""The core is one compilation unit, so no compiler holds its files to their order."""

import re
from pathlib import Path

ENGINE = Path(__file__).parents[2] / "nsmfast/_engine"
DEFINITION = re.compile(r"^(?:cdef|def) .*?(\w+)(?:\(.*|:|: +#.*| = .*)$", re.MULTILINE)


def test_each_file_uses_only_what_comes_before_it():
    files = re.findall(r'^include "(.*)"', (ENGINE / "_core.pyx").read_text("utf-8"), re.MULTILINE)
    words_so_far = set()
    for file in files:
        code = re.sub(r'(?s)""".*?"""|#[^\n]*', "", (ENGINE / file).read_text("utf-8"))
        defined = set(DEFINITION.findall(code)) - {"enum"}
        assert defined and not defined & words_so_far, file
        words_so_far |= set(re.findall(r"(?<![.\w])(?:[A-Z]\w+|\w+(?=\())", code))
