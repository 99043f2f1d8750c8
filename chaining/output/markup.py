"""Documents as Markdown and LaTeX. Whatever the text holds, it stays text."""

import re
from collections.abc import Callable, Iterator

from pylatexenc.latexencode import unicode_to_latex

from chaining.output.document import Document, Section, one_line

# Marks that act anywhere in a line, and those that open a heading, list, rule or block.
INLINE_MARKS = re.compile(r"[\\`*_\[\]|~$&#]")
LEADING_MARK = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")
LONGEST_NAME = 42  # characters; in LaTeX a first column with longer names wraps


def to_markdown(document: Document) -> str:
    """GitHub-flavoured Markdown."""
    return _joined(document, _markdown_blocks)


def to_latex(document: Document) -> str:
    """A fragment for a document that loads `booktabs`."""
    return _joined(document, _latex_blocks)


def _joined(document: Document, blocks: Callable[[Section], Iterator[str]]) -> str:
    return "\n\n".join(block for section in document if section for block in blocks(section)) + "\n"


def _markdown_blocks(section: Section) -> Iterator[str]:
    if section.title:
        yield f"### {_markdown(section.title)}"
    if section.rows:
        header, *rows = ([_markdown(cell) for cell in row] for row in section.table())
        yield "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    for remark in section.remarks:
        yield LEADING_MARK.sub(r"\1\\\2", _markdown(remark))


def _markdown(text: str) -> str:
    escaped = INLINE_MARKS.sub(r"\\\g<0>", one_line(text).strip())
    return escaped.replace("<", "&lt;").replace(">", "&gt;")


def _latex_blocks(section: Section) -> Iterator[str]:
    if section.title:
        yield rf"\medskip\noindent\textbf{{{_latex(section.title)}}}"
    if section.rows:
        table = section.table()
        # The empty group keeps a leading [ or * from being read as an option of the line before.
        header, *rows = ("{}" + " & ".join(map(_latex, row)) + r" \\" for row in table)
        wraps = max(len(row[0]) for row in table) > LONGEST_NAME
        columns = (r"p{0.4\linewidth}" if wraps else "l") + "l" * (len(table[0]) - 1)
        begin = rf"\noindent{{\small\begin{{tabular}}{{@{{}}{columns}@{{}}}}"
        end = r"\end{tabular}}\smallskip"
        yield "\n".join([begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", end])
    for remark in section.remarks:
        yield rf"\noindent {_latex(remark)}"


def _latex(text: str) -> str:
    return unicode_to_latex(
        one_line(text), unknown_char_policy="unihex", unknown_char_warning=False
    )
