"""Stands for FlashInfer. Its one module is C, and gives a factor."""

__version__ = "0.6.0"

from .jit.core import WORKSPACE, JitSpec


def factor(text="2"):
    source = WORKSPACE / "generated/factor/factor.c"
    source.parent.mkdir(parents=True, exist_ok=True)
    content = f"int factor(void) {{ return {text}; }}\n"
    if not source.exists() or source.read_text() != content:
        source.write_text(content)
    return JitSpec("factor", [source]).build_and_load().factor()
