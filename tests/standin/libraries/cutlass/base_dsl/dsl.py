import os
from pathlib import Path
from types import SimpleNamespace

from compilers import tell


class BaseDSL:
    def __init__(self):
        self.jit_cache = {}
        self.compile_options = SimpleNamespace(enable_tvm_ffi=False, full_ptx_path=None)

    def generate_mlir(self, function, no_cache, compile_only, location=None):
        name = function.__name__
        file = Path(os.environ["CUTE_DSL_CACHE_DIR"], name)
        if no_cache or not file.exists():
            tell("CuTe")
        elif file.read_text() != name:
            raise ValueError("the cached file is broken")
        if no_cache:
            return lambda *arguments: function(*arguments)
        file.write_text(name)
        return self.jit_cache.setdefault(name, lambda *arguments: function(*arguments))
