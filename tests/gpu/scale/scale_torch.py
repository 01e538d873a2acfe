import torch


def run(x, y):
    torch.mul(x, 3, out=y)
