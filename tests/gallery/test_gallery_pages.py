import shlex

import pytest
from manual import blocks

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("page", ["log.md", "gallery.md"])
def test_the_examples_run(sample, run, page):
    for block in blocks(page, "sh"):
        for line in block.splitlines():
            assert run(*shlex.split(line)[1:]).status == 0, line
    exec("\n".join(blocks(page, "python")), {})
