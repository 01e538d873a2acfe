import pytest


@pytest.fixture(autouse=True)
def shared_folder(tmp_path, monkeypatch):
    """Test kernels and compilers talk to their test through files in its folder."""
    monkeypatch.setenv("REPRISE_SANDBOX_SHARE", str(tmp_path))
    monkeypatch.delenv("REPRISE_SANDBOX_SHOW", raising=False)
    monkeypatch.delenv("REPRISE_SANDBOX", raising=False)


@pytest.fixture(params=["bubblewrap", "landlock"])
def sandbox(request, shared_folder, monkeypatch):
    monkeypatch.setenv("REPRISE_SANDBOX", request.param)
    return request.param
