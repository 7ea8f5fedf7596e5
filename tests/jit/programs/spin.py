"""Spends its time three calls deep."""


def hot_leaf(seed):
    for i in range(200):
        seed = (seed * 31 + i) & 0xFFFF
    return seed


def middle(seed):
    return hot_leaf(seed) ^ hot_leaf(seed + 1)


def outer(rounds):
    return sum(map(middle, range(rounds)))


outer(15000)
