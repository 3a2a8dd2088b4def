"""How `check` splits a string of flags, or a runner, into words."""

import pytest

from nsmfast.export.c import _program


@pytest.mark.parametrize(
    ("escape", "text", "words"),
    [
        ("\\", r"-O2 -I'my folder' a\ b -DA=#1", ["-O2", "-Imy folder", "a b", "-DA=#1"]),
        ("", r'"C:\My Tools\qemu.exe" -M x', [r"C:\My Tools\qemu.exe", "-M", "x"]),
        ("", r'-I"C:\My Board" -TC:\a\b.ld', [r"-IC:\My Board", r"-TC:\a\b.ld"]),
    ],
)
def test_quotes_join_words_and_windows_keeps_its_backslashes(escape, text, words, monkeypatch):
    monkeypatch.setattr(_program, "ESCAPE", escape)
    assert _program._words(text) == words
