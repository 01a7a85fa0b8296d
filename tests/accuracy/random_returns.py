#!/usr/bin/env python3
"""usage: random_returns.py SEED

Writes a C program whose functions mostly test their arguments and return early. Inlined, those
tests meet the callers' own, and the optimiser regroups, folds and threads them.
"""

import random
import sys

FUNCTIONS = 60
OPAQUE_EVERY = 7  # main() calls these, and they are not inlined
NEAREST_CALLEES = 12
TESTS = ["a == %d", "a > %d", "(a & %d)", "b < %d", "g == %d", "a + b == %d", "b != %d"]

rng = random.Random(int(sys.argv[1]))


def test():
    return rng.choice(TESTS) % rng.randint(0, 4)


def call(below):
    """Of a function with a lower number, if there is one."""
    if not below:
        return "a"
    callee = rng.randrange(max(0, below - NEAREST_CALLEES), below)
    first = rng.choice(["a", "a", "b", "0", "2", "a + 1"])
    second = rng.choice(["b", "b", "a", "1"])
    return f"f{callee}({first}, {second})"


def simple_statement(kind, below):
    if kind == 0:
        return f"report({rng.choice('ab1')});"
    if kind == 1:
        return rng.choice(["g = a;", "h += b;", "a = 1;", "b = 0;"])
    if kind == 2:
        return f"if ({test()})\nreturn {rng.choice(['0', '1', '-1', 'a'])};"
    if kind == 3:
        return call(below) + ";"
    if kind == 4:
        condition = rng.choice(["", "!"]) + call(below)
        return f"if ({condition})\n{rng.choice(['return 0', 'goto out'])};"
    return f"b = {test()} ? {call(below)}\n: {rng.choice([call(below), '0'])};"


def statement(below, nests):
    kind = rng.randrange(12 if nests else 6)
    if kind < 6:
        return simple_statement(kind, below)
    if kind < 8:
        condition = f"{test()} {rng.choice(['&&', '||'])} {rng.choice([test(), call(below)])}"
        return f"if ({condition}) {{\n{block(below)}\n}}"
    if kind == 8:
        return f"if ({test()}) {{\n{block(below)}\n}} else {{\n{block(below)}\n}}"
    if kind == 9:
        head = f"switch ({rng.choice(['a', call(below)])}) {{\ncase 0:\n{block(below)}\n"
        head += rng.choice(["", "break;\n"])
        return f"{head}case 1:\n{block(below)}\nbreak;\ndefault:\n{block(below)}\n}}"
    if kind == 10:
        skip = f"if ({test()})\n{rng.choice(['break', 'continue'])};"
        return f"for (int i = 0; i < (b & 3); i++) {{\n{skip}\n{block(below)}\nif (i > 2) break;\n}}"
    return f"do {{\nif ({call(below)})\nbreak;\n{block(below)}\n}} while (0);"


def block(below, nests=False):
    return "\n".join(statement(below, nests) for _ in range(rng.randint(1, 2)))


def function(number):
    is_opaque = number % OPAQUE_EVERY == OPAQUE_EVERY - 1
    is_leaf = rng.random() < 0.5 and not is_opaque
    hint = "__attribute__((noinline)) " if is_opaque else rng.choice(["", "inline "])
    early = rng.choice(["", f"if ({test()})\nreturn 0;"])
    body = block(0 if is_leaf else number, nests=True)
    result = rng.choice(["1", "a", "b"])
    return f"static {hint}int f{number}(int a, int b)\n{{\n{early}\n{body}\nout:\nreturn {result};\n}}"


print("#include <stdio.h>\nint g, h;\nvolatile int sink;")
print("__attribute__((noinline)) void report(int a) { sink = a; }")
for number in range(FUNCTIONS):
    print(function(number))
print("int main(int count, char **arguments)\n{")
for number in range(OPAQUE_EVERY - 1, FUNCTIONS, OPAQUE_EVERY):
    print(f"sink = f{number}(count + {rng.randint(-1, 3)}, count + {rng.randint(-1, 3)});")
print("return 0;\n}")
