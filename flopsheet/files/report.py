"""A short report, written as Markdown or as one printable HTML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from flopsheet.files.export import escape_control_codes, escape_markdown

_STYLE = """
@page { margin: 14mm }
body { font: 10pt/1.38 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 48rem; margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font: 600 18pt/1.2 Georgia, serif; margin: 0 0 .5rem }
h2 { font: 600 11.5pt Georgia, serif; margin: .85rem 0 .25rem; break-after: avoid }
h1 + p { font-size: 11.5pt; border-left: 4px solid #1b6ca8; padding: .3rem .7rem; margin: 0 }
strong, code { font: inherit }
p, ul { margin: .25rem 0 } ul { padding-left: 1.1rem }
table { border-collapse: collapse; width: 100%; margin: .3rem 0 }
th, td { text-align: left; vertical-align: top; padding: .18rem .6rem .18rem 0; border-bottom: 1px solid #ddd9cf; overflow-wrap: break-word }
hr { break-before: page; border: 0; margin: 0 }
tr { break-inside: avoid }
@media print { body { margin: 0; padding: 0; max-width: none } }
"""  # noqa: E501
_PAGE = """<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head><body><main>
{body}</main></body></html>
"""


@dataclass(frozen=True)
class Section:
    """A heading with its content, in plain text. A section without content is false, and is not written."""

    heading: str
    paragraphs: Sequence[str] = ()
    bullets: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()  # its first row is the header
    new_page: bool = False

    def __bool__(self) -> bool:
        return bool(self.paragraphs or self.bullets or self.table)


@dataclass(frozen=True)
class Report:
    """A title, a summary sentence and sections. Every string is escaped on output, so users' text stays text."""

    title: str
    lead: str
    sections: Sequence[Section]

    def markdown(self) -> str:
        """Return the report as Markdown. A page break is a horizontal rule."""
        blocks = [f"# {escape_markdown(self.title)}", f"**{escape_markdown(self.lead)}**"]
        for section in filter(None, self.sections):
            if section.new_page:
                blocks.append("---")
            blocks += [f"## {escape_markdown(section.heading)}", *map(escape_markdown, section.paragraphs)]
            if section.table:
                blocks.append(markdown_table(section.table[0], section.table[1:]))
            if section.bullets:
                blocks.append("\n".join(f"- {escape_markdown(bullet)}" for bullet in section.bullets))
        return "\n\n".join(blocks) + "\n"

    def html(self) -> str:
        """Return the report as a web page that loads nothing and runs no script."""
        from markdown_it import MarkdownIt

        body = MarkdownIt("commonmark", {"html": False}).enable("table").render(self.markdown())
        return _PAGE.format(title=escape(escape_control_codes(self.title)), style=_STYLE, body=body)

    def for_file(self, name: str) -> str:
        """Return HTML if the file name ends in .html or .htm, and Markdown otherwise."""
        return self.html() if name.lower().endswith((".html", ".htm")) else self.markdown()


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a Markdown table with every cell escaped."""
    lines = [
        map(escape_markdown, header),
        ["---"] * len(header),
        *(map(escape_markdown, row) for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
