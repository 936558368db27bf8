import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def blocks(page, language):
    """The examples of a page that are marked with this language."""
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
