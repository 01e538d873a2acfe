"""Stands for CuTe DSL, of which it has only the way to its caches."""

__version__ = "4.3.5"

from .base_dsl.dsl import BaseDSL

dsl = BaseDSL()


def compile(function, **options):
    vars(dsl.compile_options).update(options)
    return dsl.generate_mlir(function, True, True, location=None)
