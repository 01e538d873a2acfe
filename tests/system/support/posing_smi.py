"""Sets up the stand-in for nvidia-smi."""

import shutil

from harness import ROOT

B200 = "NVIDIA B200"


class PosingSmi:
    def __init__(self, folder, *names):
        self.folder = folder
        for index, name in enumerate(names):
            (folder / f"gpu-{index}").mkdir(parents=True)
            self.put(index, "name", name)
        shutil.copy(ROOT / "tests/standin/nvidia-smi", folder)

    def put(self, index, name, text=""):
        (self.folder / f"gpu-{index}" / name).write_text(text)

    def locks(self):
        """The locked clocks of each GPU, the SM's first."""
        return [
            [int(path.read_text()) for path in (gpu / "sm", gpu / "memory") if path.exists()]
            for gpu in sorted(self.folder.glob("gpu-*"))
        ]
