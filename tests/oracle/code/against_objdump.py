#!/usr/bin/env python3
"""usage: against_objdump.py OBJDUMP BINARY <DUMP

Checks the calls and blocks that `dump` printed against llvm-objdump's disassembly. Where the binary
has kept clang's .LBB labels, each must start a block: that covers the cases of jump tables.
"""

import bisect
import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from typing import Any, Iterator, NamedTuple, Optional

Row = dict[str, Any]

LINE = re.compile(r" *([0-9a-f]+):\s+(?:(?:notrack|bnd|addr32|data16|rex64)\s+)*(\S+)\s*(.*)")
LABEL = re.compile(r"([0-9a-f]+) <\.LBB.*>:")
TARGET = re.compile(r"(?:^|, )0x([0-9a-f]+) <(.*)>$")
CALL = re.compile(r"callq?|bl|blr|blra[ab]z?")
JUMP = re.compile(r"j[a-z]+|loop[a-z]*|xbegin|b|b\.[a-z]+|[ct]bn?z|br|bra[ab]z?")


class Instruction(NamedTuple):
    address: int
    mnemonic: str
    target: Optional[int]
    name: str  # of the target


def disassemble(objdump: str, binary: str) -> tuple[list[Instruction], set[int]]:
    # Given a separate debug file, it would disassemble that one's empty sections.
    options = ["-d", "-z", "--no-show-raw-insn", "--debug-file-directory=/dev/null"]
    command = [objdump, *options, binary]
    instructions: list[Instruction] = []
    labels: set[int] = set()
    for text in subprocess.check_output(command, text=True).splitlines():
        if line := LINE.match(text):
            target = TARGET.search(line[3])
            address, name = (int(target[1], 16), target[2]) if target else (None, "")
            instructions.append(Instruction(int(line[1], 16), line[2], address, name))
        elif label := LABEL.match(text):
            labels.add(int(label[1], 16))
    return sorted(instructions, key=lambda each: each.address), labels


def edge_fault(instruction: Instruction, call: Row) -> Optional[str]:
    flags = call["flags"]
    if not (JUMP if "tail" in flags else CALL).fullmatch(instruction.mnemonic):
        return f"is no such edge, but {instruction.mnemonic}"
    if instruction.target is None:
        return None if "indirect" in flags or "import" in flags else "is not direct"
    if instruction.name.endswith("@plt") and not instruction.name.startswith("*ABS*"):
        return None if instruction.name == f"{call['import']}@plt" else "names another import"
    if flags in ([], ["tail"], ["tail", "conditional"]) and call["target"] is not None:
        return None if call["target"] == instruction.target else "has another target"
    return None


def faults(parts: list[Row], code: list[Instruction], labels: set[int]) -> Iterator[tuple[int, str]]:
    calls = {call["address"]: call for part in parts for call in part["calls"]}
    blocks = {block["address"] for part in parts for block in part["blocks"]}
    flags = parts[0]["flags"]
    for address in (calls.keys() | blocks) - {each.address for each in code}:
        yield address, "starts no instruction"
    for each in code:
        if each.address in calls:
            if fault := edge_fault(each, calls[each.address]):
                yield each.address, fault
        elif "decoded" in flags and each.target is not None:
            inside = any(0 <= each.target - part["address"] <= part["size"] for part in parts)
            transfers = CALL.fullmatch(each.mnemonic) or JUMP.fullmatch(each.mnemonic)
            if transfers and not inside and not each.name.endswith("Event"):
                yield each.address, "is a missing edge"
        elif "decoded" in flags and CALL.fullmatch(each.mnemonic):
            yield each.address, "is a missing indirect call"
        if "flow-known" in flags and each.address in labels and each.address not in blocks:
            yield each.address, "is a label that starts no block"


def main() -> int:
    instructions, labels = disassemble(sys.argv[1], sys.argv[2])
    addresses = [each.address for each in instructions]
    functions: dict[int, dict[int, Row]] = defaultdict(dict)
    for body in map(json.loads, sys.stdin):
        functions[body["owner"]].setdefault(body["address"], body)
    totals: Counter[str] = Counter(faults=0)
    for owner, by_address in functions.items():
        parts = sorted(by_address.values(), key=lambda part: part["address"] != owner)
        code: list[Instruction] = []
        for part in parts:
            first = bisect.bisect_left(addresses, part["address"])
            end = bisect.bisect_left(addresses, part["address"] + part["size"])
            code += instructions[first:end]
            totals.update(edges=len(part["calls"]), blocks=len(part["blocks"]))
        totals.update(["functions"], labels=sum(each.address in labels for each in code))
        totals.update(flag for flag in ("decoded", "flow-known") if flag in parts[0]["flags"])
        for address, fault in faults(parts, code, labels):
            print(f"{parts[0]['symbol']}: {address:#x} {fault}", file=sys.stderr)
            totals["faults"] += 1
    print(json.dumps(totals))
    return 1 if totals["faults"] or not totals["edges"] else 0


if __name__ == "__main__":
    sys.exit(main())
