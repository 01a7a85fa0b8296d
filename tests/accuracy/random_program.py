#!/usr/bin/env python3
"""Prints a random C program of small functions, as optimisers like to fold, merge and move.

usage: random_program.py SEED
It has no undefined behaviour, and is valid C++ too. Each function is named fN.
"""
import random
import sys

PRELUDE = """#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

unsigned total, cells[8];
volatile unsigned zero;
static jmp_buf retreat;

__attribute__((noinline)) unsigned report(unsigned value)
{
	return (unsigned)printf("%u\\n", value);
}

__attribute__((noinline, noreturn)) void give_up(unsigned value)
{
	printf("gave up at %u\\n", value);
	longjmp(retreat, 1);
}
"""
FUNCTIONS = 70
ROOTS = 10


class Generator:
    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)
        self.defined = 0
        self.bodies: list[list[str]] = []

    def chance(self, share: float) -> bool:
        return self.dice.random() < share

    def constant(self) -> str:
        return f"{self.dice.choice([0, 0, 1, 1, 2, 3, 7])}u"

    def operand(self) -> str:
        return self.dice.choice(["a", "a", "b", "b", self.constant(), self.constant(), "total"])

    def call(self) -> str:
        if not self.defined or self.chance(0.12):
            return f"report({self.operand()})"
        pointer = self.dice.choice(["p", "p", "p", "NULL", "&total", "&local"])
        callee = f"f{self.dice.randrange(self.defined)}"
        return f"{callee}({self.operand()}, {self.operand()}, {pointer})"

    def value(self) -> str:
        operator = self.dice.choice("+*^&|")
        return self.dice.choice([
            self.operand(),
            f"{self.operand()} {operator} {self.operand()}",
            self.call(),
            self.call(),
            f"{self.call()} {operator} a",
            f"{self.test()} ? {self.call()} : {self.call()}",
        ])

    def test(self) -> str:
        plain = self.dice.choice(["a", "!a", "b", "a > 2", "a == b", "b < 2", "a & 1", "!p", "p",
                                  "zero", "total > 5"])
        if self.chance(0.15):
            return f"({plain} {self.dice.choice(['&&', '||'])} {self.call()})"
        return f"({plain})"

    def block(self, head: str, depth: int, in_loop: bool) -> list[str]:
        lines = self.statements(depth + 1, in_loop)
        if self.chance(0.3):
            exits = [f"return {self.value()};"] * 4 + [f"give_up({self.constant()});"]
            lines.append(self.dice.choice(exits + ["break;", "continue;"] * 2 * in_loop))
        return [head + " {"] + ["\t" + line for line in lines] + ["}"]

    def statement(self, depth: int, in_loop: bool) -> list[str]:
        kind = self.dice.randrange(12 if depth < 2 else 6)
        if kind < 2:
            return [f"{self.call()};"]
        if kind < 4:
            return [f"{self.dice.choice('ab')} = {self.value()};"]
        if kind == 4:
            target = self.dice.choice(["total", "total", "cells[1]", "cells[2]"])
            return [f"{target} = {self.value()};"]
        if kind == 5:
            return ["if (p)", f"\t*p = {self.operand()};"]
        if kind < 8:
            return self.block(f"if {self.test()}", depth, in_loop)
        if kind < 10:
            return (self.block(f"if {self.test()}", depth, in_loop) +
                    self.block("else", depth, in_loop))
        if kind == 10:
            bound = self.dice.choice(["2", "(a & 3)", "(b & 1)"])
            return self.block(f"for (unsigned i = 0; i < {bound}; i++)", depth, True)
        lines = ["switch (a & 3) {"]
        for label in ["case 0", "case 1", "default"]:
            lines += [label + ":", f"\tb = {self.value()};"] + ["\tbreak;"] * self.chance(0.8)
        return lines + ["}"]

    def statements(self, depth: int, in_loop: bool) -> list[str]:
        count = self.dice.choice([0, 1, 1, 1, 2, 3] if depth else [0, 0, 0, 1, 1, 2, 3, 4])
        return [line for _ in range(count) for line in self.statement(depth, in_loop)]

    def body(self) -> list[str]:
        if self.bodies and self.chance(0.15):
            return self.dice.choice(self.bodies)
        if self.chance(0.04):
            return [f"give_up({self.constant()});"]
        lines = self.statements(0, False) + [f"return {self.value()};"]
        return ["unsigned local = 0;"] * any("local" in line for line in lines) + lines

    def function(self) -> str:
        self.bodies.append(self.body())
        kind = self.dice.choice(["static ", "static ", "static inline ", "", "",
                                 "__attribute__((noinline)) "])
        head = f"{kind}unsigned f{self.defined}(unsigned a, unsigned b, unsigned *p)"
        self.defined += 1
        return "\n".join([head, "{"] + ["\t" + line for line in self.bodies[-1]] + ["}\n"])

    def main(self) -> str:
        lines = ["int main(void)", "{"]
        for _ in range(ROOTS):
            callee = f"f{self.dice.randrange(self.defined)}"
            lines += ["\tif (!setjmp(retreat))",
                      f"\t\treport({callee}(zero + {self.constant()}, {self.constant()}, cells));"]
        return "\n".join(lines + ["\treturn 0;", "}"])


if __name__ == "__main__":
    generator = Generator(int(sys.argv[1]))
    print(PRELUDE)
    for _ in range(FUNCTIONS):
        print(generator.function())
    print(generator.main())
