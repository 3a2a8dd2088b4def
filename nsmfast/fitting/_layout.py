"""Lays out a table with notes, as text and as HTML."""

import html
import textwrap
from dataclasses import dataclass

LINE_WIDTH = 88


@dataclass(frozen=True)
class Layout:
    """A header, titled sections of rows, and sentences. A row is a name and its cells."""

    header: list[str]
    sections: dict[str, list[list[str]]]
    sentences: list[str]

    def as_text(self) -> str:
        """Return aligned columns, and then the sentences."""
        rows = [self.header]
        for title, section in self.sections.items():
            rows += [[title], *([f"  {name}", *cells] for name, *cells in section)]
        left = max(len(row[0]) for row in rows if len(row) > 1)
        width = 2 + max(len(cell) for row in rows for cell in row[1:])
        lines = [
            (name.ljust(left) + "".join(cell.rjust(width) for cell in cells)).rstrip()
            for name, *cells in rows
        ]
        return "\n".join(lines + [textwrap.fill(each, LINE_WIDTH) for each in self.sentences])

    def as_html(self) -> str:
        """Return a table, and a paragraph for each sentence."""
        rows, blanks = [_html_row("th", *self.header)], [""] * (len(self.header) - 1)
        for title, section in self.sections.items():
            rows += [_html_row("th", title, *blanks), *(_html_row("td", *row) for row in section)]
        notes = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in self.sentences)
        return f"<table>{''.join(rows)}</table>{notes}"


def _html_row(tag: str, name: str, *cells: str) -> str:
    first = f'<{tag} style="text-align: left">{html.escape(name)}</{tag}>'
    others = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
    return f"<tr>{first}{others}</tr>"
