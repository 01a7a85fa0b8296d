#!/usr/bin/env python3
"""Prints a program like those of random_program.py, in which most calls go through a pointer.

usage: random_pointers.py SEED
"""
import sys
from typing import Callable

from random_program import FUNCTIONS, PRELUDE, Generator

TYPES = """typedef unsigned (*handler)(unsigned, unsigned, unsigned *);

struct operations {
	handler start, stop;
};
"""


class PointerGenerator(Generator):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.callers: list[Callable[[str], str]] = []  # each makes a call from its arguments

    def call(self) -> str:
        if not self.callers or self.chance(0.4):
            return super().call()
        pointer = self.dice.choice(["p", "NULL", "&local", "&local"])
        return self.dice.choice(self.callers)(f"{self.operand()}, {self.operand()}, {pointer}")

    def holder(self) -> str:
        """Defines something that holds two of the latest functions."""
        name = f"holder{self.defined}"
        one, other = (f"f{self.dice.randrange(max(0, self.defined - 6), self.defined)}"
                      for _ in range(2))
        storage = self.dice.choice(["static const", "static const", "static", "const"])
        pick = self.dice.choice
        kind = self.dice.randrange(5)
        if kind == 0:
            self.callers.append(lambda rest: f"{name}[{self.operand()} & 1]({rest})")
            return f"{storage} handler {name}[] = {{ {one}, {other} }};\n"
        if kind == 1:
            self.callers.append(lambda rest: f"{name}.{pick(['start', 'stop'])}({rest})")
            return f"{storage} struct operations {name} = {{ {one}, {other} }};\n"
        if kind == 2:
            self.callers.append(lambda rest: f"({name} = {pick([one, other])}, {name}({rest}))")
            return f"static handler {name};\n"
        if kind == 3:
            self.callers.append(lambda rest: f"{name}({self.operand()})({rest})")
            return f"static handler {name}(unsigned a)\n{{\n\treturn a ? {one} : {other};\n}}\n"
        self.callers.append(lambda rest: f"{name}({pick([one, other])}, {rest})")
        return (f"static unsigned {name}(handler back, unsigned a, unsigned b, unsigned *p)\n"
                "{\n\treturn back(a, b, p);\n}\n")


if __name__ == "__main__":
    generator = PointerGenerator(int(sys.argv[1]))
    print(PRELUDE)
    print(TYPES)
    for number in range(FUNCTIONS):
        print(generator.function())
        if number % 4 == 3:
            print(generator.holder())
    print(generator.main())
