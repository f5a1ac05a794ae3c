"""Seeded changes to bytes and to JSON values, for the tests that fuzz."""

import json
import os

# The tests take a few seconds. For a longer campaign, raise the first and change the second.
EFFORT = int(os.environ.get("AMBERDEX_TESTS_FUZZ_EFFORT", 1))
SEED = os.environ.get("AMBERDEX_TESTS_FUZZ_SEED", "0")

# Stands for nesting that is too deep for json.dumps.
_DEEP = "deep-nesting-{}"
_DEPTHS = (400, 900, 5000)
SCALARS = [None, True, False, 0, -1, 1, 2, 7, 2**31, 2**63, -(10**30), 10**400, 1.5, 1e308, float("nan"), float("inf")]
TEXTS = [
    "",
    " ",
    "x",
    "\0",
    "\ud800",
    "a\nb",
    "../..",
    "/",
    "{",
    "[1]",
    "null",
    "file://[",
    "9999-99-99",
    "²",
    "é" * 3000,
]
TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"]
SHAPES = [[], {}, [None], [[]], [{}], ["x", 1], {"": None}, {"text": 1}, *map(_DEEP.format, _DEPTHS)]


def changed_bytes(data, chance, start=0, stop=None):
    """Of the same length, with a few bytes between `start` and `stop` replaced."""
    place = chance.randrange(start, stop or len(data))
    new = chance.choice([bytes([data[place] ^ 1 << chance.randrange(8)]), bytes(8), b"\xff" * 8, chance.randbytes(3)])
    return (data[:place] + new + data[place + len(new) :])[: len(data)]


def changed_value(value, chance, times=1):
    """A copy in which some values are replaced, deleted, repeated, wrapped, or copied from elsewhere in it."""
    root = [json.loads(json.dumps(value))]
    for _ in range(times):
        places = list(_places(root))
        holder, key = chance.choice(places[1:] or places)
        other_holder, other_key = chance.choice(places)
        own, how = holder[key], chance.randrange(10)
        if how == 0 and holder is not root:
            del holder[key]
        elif how == 1 and isinstance(holder, list) and holder is not root:
            holder.insert(key, own)
        elif how == 2:
            holder[key] = chance.choice([[own], {"text": own}, json.dumps(own)])
        elif how == 3:
            holder[key] = json.loads(json.dumps(other_holder[other_key]))
        else:
            holder[key] = json.loads(json.dumps(chance.choice(SCALARS + TEXTS + TIMES + SHAPES)))
    return root[0]


def dumps(value, **options):
    text = json.dumps(value, **options)
    for depth in _DEPTHS:
        text = text.replace(f'"{_DEEP.format(depth)}"', "[" * depth + "]" * depth)
    return text


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
