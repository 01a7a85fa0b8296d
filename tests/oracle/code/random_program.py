#!/usr/bin/env python3
"""usage: random_program.py SEED

Prints a C program whose small inlined functions sit in conditions and loops, where the optimiser
hoists, sinks, merges and unswitches them. Built with -DREPORT, it prints the name of each that runs.
"""

import random
import sys

HOSTS = 60

PRELUDE = """\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef REPORT
#define RAN puts(__func__);
#else
#define RAN
#endif
struct state { unsigned a, b, c, row[16]; } global;
volatile unsigned sink;
__attribute__((noinline)) void effect(unsigned n) { sink += n; }
__attribute__((noinline)) void keep(struct state *s) { __asm__ volatile("" : : "r"(s) : "memory"); }
__attribute__((noinline, const)) unsigned pure(unsigned n) { return n * n + 3; }"""

BODIES = [
    "return s->{field};",
    "return n * {number} + 1;",
    "s->{field} = n; return 0;",
    "s->{field} = {number}; return n;",
    "s->{field} += n; return 1;",
    "s->row[n & 15] = 0; return n;",
    "memset(s->row, 0, sizeof s->row); return n;",
    "effect(n); return 1;",
    "effect({number}); return n;",
    "return pure(n);",
    "return n / (s->{field} | 1);",
    "if (s->{field} > {number}) effect(n); return n;",
    "if (n & 1) s->{field} = n; return 2;",
]
OBJECTS = ["&global", "given", "&local", "calloc(1, sizeof *s)"]
CONDITIONS = ["x & {number}", "y > {number}", "s->{field} == {number}", "r & 1", "x == i"]


class Program:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.helpers: list[str] = []

    def pick(self, patterns: list[str]) -> str:
        field, number = self.random.choice("abc"), self.random.randint(1, 4)
        return self.random.choice(patterns).format(field=field, number=number)

    def call(self, body: str = "") -> str:
        name = f"small{len(self.helpers)}"
        self.helpers.append(
            f"static inline unsigned {name}(struct state *s, unsigned n)\n"
            f"{{ RAN\n{body or self.pick(BODIES)} }}"
        )
        return f"{name}(s, {self.random.choice('xyri')})"

    def statement(self, depth: int) -> str:
        kind = self.random.randrange(8) if depth else 0
        if kind < 2:
            return f"r += {self.call()};\n"
        condition = self.pick(CONDITIONS)
        if kind == 2:
            body = self.pick(BODIES)
            return f"if ({condition})\nr += {self.call(body)};\nelse\nr += {self.call(body)};\n"
        if kind == 3:
            return f"r += {condition} &&\n{self.call()};\n"
        inner = "".join(self.statement(depth - 1) for _ in range(self.random.randint(1, 2)))
        if kind < 6:
            return f"if ({condition}) {{\n{inner}}}\n"
        bound = self.random.choice(["4", "x", "y", "100"])
        return f"for (unsigned i = 0; i < {bound}; i++) {{\n{inner}}}\n"

    def host(self, number: int) -> str:
        depth = self.random.choice([1, 1, 3])
        return (
            f"__attribute__((noinline))\n"
            f"unsigned host{number}(struct state *restrict given, unsigned x, unsigned y) {{\n"
            f"struct state local = {{ x }}, *s = {self.random.choice(OBJECTS)};\n"
            f"unsigned r = sink, i = y;\n"
            f"{self.statement(depth)}{self.statement(depth - 1)}keep(s);\nreturn r + 1;\n}}"
        )

    def text(self) -> str:
        hosts = [self.host(number) for number in range(HOSTS)]
        calls = [
            f"sink = host{number}(&state, {self.random.randrange(6)}, {self.random.randrange(6)});"
            for number in range(HOSTS)
        ]
        main = ["int main(void) {", "struct state state = { 0 };", *calls, "return 0;", "}"]
        return "\n".join([PRELUDE, *self.helpers, *hosts, *main])


if __name__ == "__main__":
    print(Program(int(sys.argv[1])).text())
