import pytest

import demiface


@pytest.fixture
def gallery(own_staff):
    with demiface.Gallery(own_staff) as opened:
        yield opened
