"""Markdown tables, printed, and put into the docs between `<!-- table: NAME -->` and `<!-- /table -->`."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parent.parent


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def publish(name: str, text: str, write: bool, root: Path = ROOT) -> None:
    print(f"\n### {name}\n\n{text}", end="", flush=True)
    if not write:
        return
    place = re.compile(rf"(<!-- table: {re.escape(name)} -->\n).*?(<!-- /table -->)", re.DOTALL)
    pages = {page: page.read_text("utf-8") for page in (root / "README.md", *root.glob("docs/**/*.md"))}
    holding = [page for page, content in pages.items() if place.search(content)]
    for page in holding:
        page.write_text(place.sub(lambda found: f"{found[1]}{text}{found[2]}", pages[page]), "utf-8")
    if not holding:
        print(f"No page has a place for the table {name}.", file=sys.stderr)
