#!/usr/bin/env python3
"""Compares `sledmap lookup` with llvm-symbolizer on the instruction addresses of an indexed binary.

An address agrees when both give the same number of frames, and each frame the same function, file,
line and column. Each difference is put down to a kind; docs/accuracy.md explains them. The exit
status is 1 if fewer than 99.9% agree, or if --explained is given and any difference has no kind.
"""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tempfile
from typing import Iterator, NamedTuple

REQUIRED_PERCENT = 99.9
UNEXPLAINED = "unexplained"
TWIN = "agree, by another of the functions in folded_with"


class Frame(NamedTuple):
    symbol: str
    file: str
    line: int
    column: int


class Answer(NamedTuple):
    frames: list[Frame]
    twins: list[str]


def output_of(command: list[str], given: str = "") -> list[str]:
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout.splitlines()


def instruction_addresses(binary: str, llvm: str) -> list[int]:
    with tempfile.NamedTemporaryFile() as copy:
        # Given a build id, llvm-objdump would read the empty .text of the separate debug file.
        output_of([f"llvm-objcopy{llvm}", "-R", ".note.gnu.build-id", binary, copy.name])
        listing = output_of([f"llvm-objdump{llvm}", "-d", "-j", ".text", copy.name])
    matches = (re.match(r" *([0-9a-f]+):\s", line) for line in listing)
    return [int(match[1], 16) for match in matches if match]


def our_answers(binary: str, request: str) -> Iterator[Answer]:
    frames: list[Frame] = []
    for text in output_of(["sledmap", "lookup", binary, "--format", "jsonl"], request):
        row = json.loads(text)
        place = (row["file"] or "", row["line"] or 0, row["column"] or 0)
        frames.append(Frame(row["symbol"] or "", *place))
        if not row["inlined"]:
            yield Answer(frames, row["folded_with"])
            frames = []


def their_answers(binary: str, llvm: str, request: str) -> Iterator[list[Frame]]:
    command = [f"llvm-symbolizer{llvm}", f"--obj={binary}", "--no-demangle", "--output-style=JSON"]
    for text in output_of(command, request):
        yield [
            Frame(frame["FunctionName"], frame["FileName"], frame["Line"], frame["Column"])
            for frame in json.loads(text)["Symbol"]
        ]


class Names:
    """Which spellings name one function: each tool may pick another of its symbols."""

    def __init__(self, binary: str) -> None:
        self.of_symbol: dict[str, set[str]] = collections.defaultdict(set)
        self.readable: dict[str, str] = collections.defaultdict(str)
        for text in output_of(["sledmap", "functions", binary, "--all", "--format", "jsonl"]):
            row = json.loads(text)
            self.of_symbol[row["symbol"]].update(row["symbols"], [row["name"]])
            self.readable.update(dict.fromkeys(row["symbols"], row["name"]))

    def same(self, ours: str, theirs: str) -> bool:
        if ours == theirs or theirs in self.of_symbol[ours]:
            return True
        if re.sub(r"([CD])[124]", r"\1", ours) == re.sub(r"([CD])[124]", r"\1", theirs):
            return True
        # Where the DWARF has no linkage name, llvm-symbolizer gives the bare source name.
        bare = re.sub(r"<.*", "", theirs)
        return bool(bare) and not theirs.startswith(("_Z", "_R")) and any(
            re.search(rf"(^|::| ){re.escape(bare)}($|[(<\[ ])", name)
            for name in self.of_symbol[ours]
        )


def same_file(ours: str, theirs: str) -> bool:
    """llvm-symbolizer leaves `..` in paths, and repeats a relative compilation directory."""
    theirs = os.path.normpath(theirs) if theirs else ""
    return ours == theirs or (bool(ours) and ours[0] != "/" and theirs.endswith("/" + ours))


def difference(ours: Answer, theirs: list[Frame], names: Names) -> str:
    """The kind of difference, or "" if there is none."""
    pairs = list(zip(ours.frames, theirs))
    same_depth = len(ours.frames) == len(theirs)
    named_alike = same_depth and all(names.same(one.symbol, other.symbol) for one, other in pairs)
    # Without a line, llvm-symbolizer gives the symbol table's STT_FILE for a file.
    placed_alike = same_depth and all(
        one[2:] == other[2:] and (same_file(one.file, other.file) or not (one.file or one.line))
        for one, other in pairs
    )
    if named_alike and placed_alike:
        return ""
    inner_alike = all(names.same(one.symbol, other.symbol) for one, other in pairs[:-1])
    if placed_alike and inner_alike and names.readable[theirs[-1].symbol] in ours.twins:
        return TWIN
    if ours.twins:
        return "folded"
    if placed_alike and not ours.frames[-1].symbol:
        return "only-llvm-has-a-name"
    if placed_alike and not theirs[-1].symbol:
        return "only-sledmap-has-a-name"
    if len(theirs) == len(ours.frames) == 1 and named_alike and not theirs[0].line:
        return "only-sledmap-has-a-line"
    return UNEXPLAINED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--llvm", default="", help="the tools' suffix, such as -19")
    parser.add_argument("--most", type=int, default=sys.maxsize, help="sample this many addresses")
    parser.add_argument("--debug-file", help="shown to llvm-symbolizer, which needs its symbols")
    parser.add_argument("--explained", action="store_true")
    options = parser.parse_args()

    addresses = instruction_addresses(options.binary, options.llvm)
    addresses = addresses[:: -(-len(addresses) // options.most)]
    request = "".join(f"{address:#x}\n" for address in addresses)
    names = Names(options.binary)
    answers = zip(
        addresses,
        our_answers(options.binary, request),
        their_answers(options.debug_file or options.binary, options.llvm, request),
        strict=True,
    )
    kinds: collections.Counter[str] = collections.Counter()
    inlined = 0
    for address, ours, theirs in answers:
        kind = difference(ours, theirs, names)
        kinds[kind] += 1
        inlined += len(theirs) > 1
        if kind not in ("", TWIN) and kinds[kind] in (1, 10, 100, 1000):
            print(f"{address:#x} {kind}\n  sledmap: {ours.frames}\n  llvm:    {theirs}")

    percent = 100 * (kinds.pop("", 0) + kinds[TWIN]) / len(addresses)
    print(f"{options.binary}: {percent:.3f}% of {len(addresses)} addresses agree", end="")
    print(f" ({inlined} in inlined code)", *(f"{kind}: {n}" for kind, n in kinds.items()), sep="; ")
    return int(percent < REQUIRED_PERCENT or (options.explained and UNEXPLAINED in kinds))


if __name__ == "__main__":
    sys.exit(main())
