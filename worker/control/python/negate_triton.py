import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def negate(values, negated, block: tl.constexpr):
    places = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(negated + places, -tl.load(values + places))


def run(values, negated):
    negate[(values.numel() // BLOCK,)](values, negated, block=BLOCK)
