"""How a result shows itself in a notebook."""

from collections.abc import Iterable, Mapping
from html import escape


def _row(tag: str, cells: Iterable[object]) -> str:
    texts = (f"{cell:.4g}" if isinstance(cell, float) else escape(str(cell)) for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"


def notebook_html(summary: str, first_rows: Iterable[Mapping[str, object]]) -> str:
    """The summary, the first rows of the table, and the I/O report folded away."""
    (facts, _, io), rows = map(escape, summary.partition("\n\n")), list(first_rows)
    table = _row("th", rows[0]) + "".join(_row("td", row.values()) for row in rows)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><pre>{facts}</pre><table>{table}</table>'
        f"<details><summary>Disk I/O</summary><pre>{io}</pre></details></div>"
    )
