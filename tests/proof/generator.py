"""Writes a C program of random functions, in which the shapes of shapes.c meet in ways that nobody chose.

Calls that do not return, traps and cold parts lie on paths that are never taken, but that analysis must pass.
"""
import random

FUNCTION_COUNT = 70
LEAF_COUNT = 6
# The last looks like ARM's "push {r4, lr}" in a literal pool.
CONSTANTS = (1, 7, 255, 70001, 0x12345678, 0xE92D4010)
ARRAY_SIZES = (8, 40, 200, 600, 1100, 4200, 9000)

PREAMBLE = """\
#include "program.h"

#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>

typedef unsigned long word;
struct bundle { word words[5]; };
volatile word sink, never;
static int fuel;

FUNCTION _Noreturn void die(word x) { sink = x; abort(); }
FUNCTION __attribute__((cold)) void complain(word x) { sink = x; }
FUNCTION word by_value(word x, struct bundle bundle) { TOUCH(&bundle); return bundle.words[x & 3] + x; }
FUNCTION word variadic(int count, ...)
{
    va_list list;
    word sum = 0;
    va_start(list, count);
    while (count--)
        sum += va_arg(list, word);
    va_end(list);
    return sum;
}
"""


class Function:
    """It calls only `earlier` functions, so the program ends."""

    def __init__(self, dice, earlier):
        self.dice, self.earlier = dice, earlier
        self.name = f"f{len(earlier)}"
        self.is_leaf = len(earlier) < LEAF_COUNT or dice.random() < 0.15
        self.parameters = [f"a{i}" for i in range(dice.choice((1, 1, 1, 2, 2, 3, 4, 5, 7, 10)))]
        self.variables = list(self.parameters)
        self.pointees = [other.name for other in earlier if len(other.parameters) == 1][-2:]

    def _one_of(self, *choices):
        """Each choice is a weight and a function that gives the text."""
        weights, makers = zip(*choices)
        return self.dice.choices(makers, weights)[0]()

    def _value(self, depth=0):
        def part():
            return self._value(depth + 1)

        is_open = depth < 2
        return self._one_of(
            (40, lambda: self.dice.choice(self.variables)),
            (10, lambda: f"{self.dice.choice(CONSTANTS)}ul"),
            (7, lambda: "sink"),
            (1 * is_open, lambda: f"({part()} / ({part()} | 1))"),
            (6 * is_open, lambda: f"(word)(long)((double)({part()} & 999) * {self.dice.random() * 9:.3f})"),
            (36 * is_open, lambda: f"({part()} {self.dice.choice('+-*^|')} {part()})"),
        )

    def _values(self, count):
        return ", ".join(self._value(1) for _ in range(count))

    def _call(self):
        if self.is_leaf:
            return self._value()
        callee, count = self.dice.choice(self.earlier), self.dice.randint(1, 9)
        return self._one_of(
            (
                15 * (len(self.pointees) == 2),
                lambda: f"{self.name}_table[{self._value()} % 2]({self._value()})",
            ),
            (5, lambda: f"variadic({count}, {self._values(count)})"),
            (5, lambda: f"by_value({self._value()}, (struct bundle){{{{{self._values(2)}}}}})"),
            (75, lambda: f"{callee.name}({self._values(len(callee.parameters))})"),
        )

    def _block(self, depth):
        return "\n".join(self._statement(depth) for _ in range(self.dice.randint(1, 3 if depth < 2 else 2)))

    def _switch(self, depth):
        count = self.dice.randint(4, 9)
        endings = ("break;", "break;", "", "return a0;")
        cases = (
            f"case {i}: {{ {self._statement(depth + 2)} }} {self.dice.choice(endings)}" for i in range(count)
        )
        return f"switch ({self._value()} % {count + self.dice.randint(0, 1)}) {{ {' '.join(cases)} }}"

    def _statement(self, depth):
        def inner():
            return self._block(depth + 1)

        def with_array(size, alignment=""):
            return f"{{ {alignment} char bytes[{size}]; TOUCH(bytes); {inner()} TOUCH(bytes); }}"

        dice, value, call = self.dice, self._value, self._call
        name, nests = dice.choice(self.variables), depth < 3
        endings = ["__builtin_trap()"] + ([] if self.is_leaf else [f"die({name})", "abort()", "exit(1)"])
        cold = "" if self.is_leaf else f"complain({name});"
        return self._one_of(
            (15, lambda: f"{name} = {value()};"),
            (5, lambda: f"sink = {value()};"),
            (18, lambda: f"{name} += {call()};"),
            (9, lambda: f"if ({value()} % 3 == 0) return {call()};"),
            (5, lambda: f"if (never) {dice.choice(endings)};"),
            (3, lambda: f"if (__builtin_expect({value()} % 3 == 0, 0)) {{ {cold} {name} ^= {call()}; }}"),
            (
                13 * nests,
                lambda: f"if ({value()} & 2) {{ {inner()} }} else {{ {dice.choice(('', inner()))} }}",
            ),
            (8 * nests, lambda: f"for (word i = {value()} % 3; i--;) {{ {inner()} }}"),
            (12 * (depth < 2), lambda: self._switch(depth)),
            (6 * nests, lambda: with_array(dice.choice(ARRAY_SIZES))),
            (1 * nests, lambda: with_array(64, "_Alignas(64)")),
            (2 * nests, lambda: with_array(f"{value()} % 64 + 1")),
            (1 * nests, lambda: f"TOUCH(alloca({value()} % 64 + 1));"),
            (
                3 * nests,
                lambda: f"{{ double x = ({value()} & 99) * 0.3; {inner()} {name} += (long)(x * 1.7); }}",
            ),
        )

    def text(self):
        body = [] if self.is_leaf else ["if (--fuel < 0) return a0;"]
        for i in range(self.dice.choice((0, 0, 1, 2, 4, 9))):
            body.append(f"word v{i} = {self._value()};")
            self.variables.append(f"v{i}")
        body += [self._statement(0) for _ in range(self.dice.choice((1, 1, 2, 3, 5)))]
        body.append(f"return {self._call() if self.dice.random() < 0.5 else self._value()};")
        table = f"word (*{self.name}_table[2])(word) = {{{', '.join(self.pointees) or 0}}};"
        head = f"FUNCTION word {self.name}({', '.join(f'word {name}' for name in self.parameters)})"
        return "\n".join([table, head, "{", *body, "}\n"])


def generate(seed):
    dice, functions, calls = random.Random(seed), [], []
    for _ in range(FUNCTION_COUNT):
        functions.append(Function(dice, list(functions)))
        arguments = ", ".join(f"x >> {5 + i}" for i in range(len(functions[-1].parameters)))
        calls.append(f"fuel = 1; x = x * 69069 + 1 + {functions[-1].name}({arguments});")
    main = ["int main(void)", "{", "word x = sink;", "for (int i = 0; i < 3; i++) {", *calls, "}", "}\n"]
    return "\n".join([PREAMBLE, *(function.text() for function in functions), *main])
