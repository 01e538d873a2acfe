"""cute.compile() passes CuTe DSL's own cache of files by, so that each trial would compile again.
This lets it use that cache, whose key is the kernel's IR, its options and the library's version."""

import inspect
from types import ModuleType
from typing import Any

MODULE = "cutlass.base_dsl.dsl"


def may_be_cached(dsl: Any) -> bool:
    """TVM-FFI's wrapper is no part of the key, and a hit would write no PTX or cubin."""
    options = dsl.compile_options
    dumps = getattr(options, "full_ptx_path", None) or getattr(options, "full_cubin_path", None)
    return not (dumps or getattr(options, "enable_tvm_ffi", True))


def amend(module: ModuleType) -> None:
    generate = getattr(getattr(module, "BaseDSL", None), "generate_mlir", None)
    if not generate or not {"no_cache", "compile_only"} <= {
        *inspect.signature(generate).parameters
    }:
        return

    def generate_mlir(dsl: Any, *ordered: Any, **named: Any) -> Any:
        call = inspect.signature(generate).bind(dsl, *ordered, **named)
        if not call.arguments["compile_only"] or not may_be_cached(dsl):
            return generate(dsl, *ordered, **named)

        # Each compilation still gives a function of its own.
        call.arguments["no_cache"] = False
        in_memory, options = dsl.jit_cache, dsl.compile_options
        dsl.jit_cache = type(in_memory)()
        try:
            return generate(*call.args, **call.kwargs)
        except Exception:  # A package fails only in the library's own way.
            dsl.compile_options = options
            return generate(dsl, *ordered, **named)
        finally:
            dsl.jit_cache = in_memory

    module.BaseDSL.generate_mlir = generate_mlir
