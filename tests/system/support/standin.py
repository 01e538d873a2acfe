"""Puts the stand-ins for NVIDIA's libraries, and their settings, where the programs find them."""

import os

import pytest
from harness import BIN

BUILT = BIN.resolve().parent / "standin"


def uuid_of(gpu):
    return "GPU-" + "-".join(f"a{gpu}" * count for count in (4, 2, 2, 2, 6))


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        self.settings = {}
        folder.mkdir()
        for path in BUILT.iterdir():
            (folder / path.name).symlink_to(path)
        self.env = {"LD_LIBRARY_PATH": str(folder), "PATH": f"{folder}:{os.environ['PATH']}"}

    def configure(self, **settings):
        """Adds settings for the processes that start from now on. None takes one away."""
        self.settings.update(settings)
        lines = [f"{key} = {value}\n" for key, value in self.settings.items() if value is not None]
        draft = self.folder / "standin.new"
        draft.write_text("".join(lines))
        draft.replace(self.folder / "standin.conf")


@pytest.fixture
def standin(tmp_path, monkeypatch):
    if not (BUILT / "libcuda.so.1").exists():
        pytest.skip("this build has no CUDA back end")
    made = StandIn(tmp_path / "standin")
    for name, value in made.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return made
