import shutil

import pytest
from root import Root


@pytest.fixture
def root(request):
    """With an ordinary user `operator1`. After a failure its folder stays, to be looked at."""
    failures = request.session.testsfailed
    made = Root(request.node.name)
    try:
        made.enter()
        made.sh("apt-get update -qq && useradd --create-home operator1")
        yield made
    finally:
        made.leave()
    if request.session.testsfailed == failures:
        shutil.rmtree(made.path)
