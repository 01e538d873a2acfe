import torch


def run(values, negated):
    torch.neg(values, out=negated)
