"""Reads the page's data and the picture's tooltips, without a browser."""
import itertools
import json
import re
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from support.harness import unspool

SVG = "{http://www.w3.org/2000/svg}"
SAMPLED, RUNNING, BLOCKED, PREEMPTED, BEFORE, AFTER = range(6)


def written(suffix, command, arguments):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "flame" + suffix)
        unspool(command, "-o", path, *arguments)
        return path.read_text()


def data_in(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])


def page_data(*arguments, command="flamegraph"):
    return data_in(written(".html", command, arguments))


def unpack(text):
    """As packed.h says."""
    for leading, last in re.findall(r"([\]-{]*)(.)", text):
        digits = [ord(digit) - ord("]") for digit in leading] + [ord(last) - ord("=")]
        yield sum(digit * 31**place for place, digit in enumerate(digits))


def stacks_of(data, *wanted_series):
    numbers, stack, stacks = unpack(data["rows"]), [], Counter()
    for left in numbers:
        stack = stack[: len(stack) - left] + list(itertools.islice(numbers, next(numbers)))
        _, series, weight, _ = itertools.islice(numbers, 4)
        if series in wanted_series:
            functions = (data["functions"][data["frames"][3 * frame]] for frame in stack)
            stacks[tuple(data["texts"][function[0]] for function in functions)] += weight
    return stacks


def tooltips(*arguments, command="flamegraph"):
    picture = ElementTree.fromstring(written(".svg", command, arguments))
    return [box.find(f"{SVG}title").text for box in picture.find(f"{SVG}svg")]
