"""A short document of plain text, written out as Markdown or as one printable HTML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from flopsheet.files.export import markdown_text, printable_line

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
@page { margin: 14mm }
body { font: 10pt/1.38 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 48rem; margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font: 600 18pt/1.2 Georgia, serif; margin: 0 0 .5rem }
h2 { font: 600 11.5pt Georgia, serif; margin: .85rem 0 .25rem; break-after: avoid }
.lead { font-size: 11.5pt; border-left: 4px solid #1b6ca8; padding: .3rem .7rem; margin: 0 }
p, ul { margin: .25rem 0 } ul { padding-left: 1.1rem }
table { border-collapse: collapse; width: 100%; margin: .3rem 0 }
th, td { text-align: left; vertical-align: top; padding: .18rem .6rem .18rem 0; border-bottom: 1px solid #ddd9cf; overflow-wrap: break-word }
.new-page { break-before: page }
tr { break-inside: avoid }
@media print { body { margin: 0; padding: 0; max-width: none } }
"""  # noqa: E501


@dataclass(frozen=True)
class Section:
    heading: str
    paragraphs: Sequence[str] = ()
    bullets: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()  # its first row is the header
    new_page: bool = False

    def __bool__(self) -> bool:
        return bool(self.paragraphs or self.bullets or self.table)


@dataclass(frozen=True)
class Report:
    """Every string is escaped on the way out, so users' text stays text."""

    title: str
    lead: str
    sections: Sequence[Section]

    def markdown(self) -> str:
        blocks = [f"# {markdown_text(self.title)}", f"**{markdown_text(self.lead)}**"]
        for section in filter(None, self.sections):
            blocks += [f"## {markdown_text(section.heading)}", *map(markdown_text, section.paragraphs)]
            if section.table:
                blocks.append(markdown_table(section.table[0], section.table[1:]))
            if section.bullets:
                blocks.append("\n".join(f"- {markdown_text(bullet)}" for bullet in section.bullets))
        return "\n\n".join(blocks) + "\n"

    def html(self) -> str:
        def tagged(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{_html_text(text)}</{tag}>" for text in texts)

        body = [tagged("h1", [self.title]), f'<p class="lead">{_html_text(self.lead)}</p>']
        for section in filter(None, self.sections):
            body += [
                '<div class="new-page"></div>' if section.new_page else "",
                tagged("h2", [section.heading]),
                tagged("p", section.paragraphs),
            ]
            if section.table:
                rows = (
                    f"<tr>{tagged('td' if place else 'th', row)}</tr>"
                    for place, row in enumerate(section.table)
                )
                body.append(f"<table>{''.join(rows)}</table>")
            if section.bullets:
                body.append(f"<ul>{tagged('li', section.bullets)}</ul>")
        return "\n".join(
            [
                '<!doctype html><html lang="en"><head><meta charset="utf-8">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
                f"{tagged('title', [self.title])}<style>{_STYLE}</style></head><body><main>",
                *body,
                "</main></body></html>\n",
            ]
        )

    def for_file(self, name: str) -> str:
        return self.html() if name.lower().endswith((".html", ".htm")) else self.markdown()


def _html_text(text: str) -> str:
    return escape(printable_line(text))


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [map(markdown_text, header), ["---"] * len(header), *(map(markdown_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
