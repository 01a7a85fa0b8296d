#!/usr/bin/env python3
"""usage: chains.py PLAIN OPTIMISED DETAILS

Asks `why --between` about call edges that a trace of PLAIN has and one of OPTIMISED lacks. The
store holds both traces. Prints a row of figures, lists each miss in DETAILS, and fails if a chain
that is given as certain, or for a true edge, is false. SEED chooses another sample, and SAMPLE its size.
"""

import json
import os
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import pairwise

SAMPLE = int(os.environ.get("SAMPLE", 200))


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def ask(*arguments):
    return [json.loads(line) for line in output("sledmap", *arguments, "--format", "jsonl").splitlines()]


def traced_edges(binary):
    return {edge for row in ask("stacks", "--all", binary) for edge in pairwise(row["stack"])}


def static_edges(binary, name_of):
    """Each function, with those whose address or GOT slot its instructions name."""
    symbol_at = {
        int(words[0], 16): words[2]
        for words in map(str.split, output("nm", "--defined-only", binary).splitlines())
    }
    for place, value in re.findall(r"^(\w+) +\w+ R_\w+_RELATIVE +(\w+)", output("readelf", "-rW", binary), re.M):
        symbol_at[int(place, 16)] = symbol_at.get(int(value, 16))
    edges, caller = set(), None
    for line in output("objdump", "-d", "--no-show-raw-insn", binary).splitlines():
        if head := re.match(r"\w+ <(.*)>:$", line):
            caller = name_of.get(head[1])
        elif operand := re.search(r"([0-9a-f]+) <[^>]*>$", line):
            edges.add((caller, name_of.get(symbol_at.get(int(operand[1], 16)))))
    return edges


def last_name(name):
    """Without scope, template arguments and parameters."""
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", name)) != name:
        name = shorter
    return name.rsplit("::")[-1].removesuffix(" const").rsplit(" ")[-1]


def decoys_for(edges, names, true_edges):
    """Pairs that are no edge: each caller with a namesake of its callee, where there is one."""
    namesakes = defaultdict(list)
    for name in sorted(names):
        namesakes[last_name(name)].append(name)
    for caller, callee in edges:
        others = [name for name in namesakes[last_name(callee)] if (caller, name) not in true_edges]
        if others:
            yield caller, others[0]


def main(plain, optimised, details):
    functions = ask("functions", "--all", plain)
    name_of = {symbol: row["name"] for row in functions for symbol in row["symbols"]}
    logged = {row["name"] for row in functions if row["xray_id"]}
    own = {row["name"] for row in functions if not row["toolchain"]}
    symbol_of = {row["name"]: row["symbol"] for row in ask("functions", "--all", optimised)}
    traced = traced_edges(plain)
    true_edges = traced | static_edges(plain, name_of)
    missing = sorted(edge for edge in traced - traced_edges(optimised) if own.issuperset(edge))
    edges = random.Random(int(os.environ.get("SEED", 1))).sample(missing, min(SAMPLE, len(missing)))

    decoys = list(decoys_for(edges, own & logged, true_edges))

    counts = Counter(decoys=len(decoys))
    with open(details, "w") as misses:
        for edge in edges + decoys:
            answers = set()
            for row in ask("why", "--between", *(symbol_of.get(name, name) for name in edge), optimised):
                # What is inlined or has no sled even in the plain build is in no trace of it.
                chain = [edge[0], *(f["name"] for f in row["frames"] if f["name"] in logged), edge[1]]
                if not true_edges.issuperset(pairwise(chain)):
                    kind = "false" if row["certain"] or edge in true_edges else "wrong guess"
                    counts[kind] += 1
                    print(kind, *chain, sep="\t", file=misses)
                elif tuple(chain) == edge:
                    answers.add(row["certain"])
            if edge in true_edges:
                found = "certain" if True in answers else "candidate" if answers else "missed"
                counts[found] += 1
                if found != "certain":
                    print(found, *edge, sep="\t", file=misses)
    figures = [counts[key] for key in ("certain", "candidate", "missed", "decoys", "false", "wrong guess")]
    print(f"{optimised.rsplit('/')[-1]:<18}", *(f"{n:>11}" for n in (len(edges), *figures)))
    return counts["false"] != 0


sys.exit(main(*sys.argv[1:]))
