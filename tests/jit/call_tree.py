"""A program of many tiny functions, in JavaScript and in Java, whose true stacks follow from their names:
fn_ab is called only by fn_a, and that only by fn_."""
import random
import re
from collections import Counter

NAME = re.compile(r"fn_[abc]*")


def _functions(generator, name="fn_"):
    """Yield (name, body), where VAR stands for the declaration of an integer."""
    depth = len(name) - len("fn_")
    has_callees = depth < 2 or (depth < 5 and generator.random() < 0.8)
    callees = [name + letter for letter in "abc"[: generator.randint(1, 3)]] if has_callees else []
    kept = range(generator.choice([0, 0, 1, 3, 6, 12]))  # values that live across the calls
    yield name, "".join(
        [
            *(f"VAR v{i} = (x >> {i + 1}) ^ {i};" for i in kept),
            f"for (VAR i = 0; i < {generator.choice([0, 0, 5, 20])}; i++) x = (x ^ x >> 3) + i & 65535;",
            *(f"x = {callee}(x + 1 & 65535);" for callee in callees),
            f"return x {''.join(f'+ v{i}' for i in kept)} & 65535;",
        ]
    )
    for callee in callees:
        yield from _functions(generator, callee)


def write(folder):
    functions = [
        *_functions(random.Random(1)),
        ("batch", "for (VAR i = 0; i < 1000; i++) x = fn_(i); return x;"),
    ]
    start = "for (VAR i = 0; i < 1500; i++) batch(i);"
    script = "".join(f"function {name}(x) {{ {body} }}\n" for name, body in functions) + start
    methods = "".join(f"static int {name}(int x) {{ {body} }}\n" for name, body in functions)
    source = f"public class Tree {{\n{methods} public static void main(String[] a) {{ {start} }} }}"
    (folder / "tree.js").write_text(script.replace("VAR", "let"))
    (folder / "Tree.java").write_text(source.replace("VAR", "int"))
    return folder / "tree.js", folder / "Tree.java"


def judge(stacks):
    """Counts the samples in the tree by verdict. Those with an interpreter's frames are left out."""
    verdicts = Counter()
    for stack, samples in stacks.items():
        names = [found[0] for found in map(NAME.search, stack) if found]
        if not names:
            continue
        true = [names[-1][:size] for size in range(len("fn_"), len(names[-1]) + 1)]
        if stack[1] in ("[truncated]", "[incomplete]"):
            verdicts["short"] += samples
        elif "[gap]" in stack:
            verdicts["gap"] += samples
        elif names == true:
            verdicts["exact"] += samples
        elif names != [name for name in true if name in names]:
            verdicts["invented"] += samples
        elif not any("Interpreter" in frame for frame in stack[-len(true) :]):
            verdicts["caller skipped"] += samples
    return verdicts
