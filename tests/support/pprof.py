"""Reads a pprof file into plain values, with the order and the ids that it has."""
import gzip
from collections import defaultdict
from types import SimpleNamespace


def take_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def packed(data):
    at = 0
    while at < len(data):
        value, at = take_varint(data, at)
        yield value


def fields(data):
    """{field: [number or bytes]}"""
    found, at = defaultdict(list), 0
    while at < len(data):
        key, at = take_varint(data, at)
        value, at = take_varint(data, at)
        if key & 7 == 2:
            value, at = data[at : at + value], at + value
        found[key >> 3].append(value)
    return found


def read_pprof(data):
    profile = fields(gzip.decompress(data))
    strings = [text.decode() for text in profile[6]]
    mappings, locations, functions = ([fields(item) for item in profile[field]] for field in (3, 4, 5))

    def text(message, field):
        return strings[sum(message[field])]

    def sample(message):
        """Ids are taken for positions, as Parca takes them."""
        places = [locations[number - 1] for number in packed(message[1][0])]
        names = [text(functions[fields(line)[1][0] - 1], 2) for place in places for line in place[4]]
        return SimpleNamespace(
            stack=tuple(reversed(names)),
            files=[text(mappings[place[2][0] - 1], 5) for place in reversed(places) if place[2]],
            values=list(packed(message[2][0])),
            labels={text(label, 1): text(label, 2) or sum(label[3]) for label in map(fields, message[3])},
        )

    return SimpleNamespace(
        types=[(text(kind, 1), text(kind, 2)) for kind in map(fields, profile[1])],
        period_type=[(text(kind, 1), text(kind, 2)) for kind in map(fields, profile[11])],
        time=sum(profile[9]),
        duration=sum(profile[10]),
        ids=[[item[1][0] for item in table] for table in (mappings, locations, functions)],
        files=[text(mapping, 5) for mapping in mappings],
        samples=[sample(fields(item)) for item in profile[2]],
    )
