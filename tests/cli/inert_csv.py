"""usage: inert_csv.py FILE...

Fails unless each file is UTF-8 CSV with rows of one length, in which no cell starts a spreadsheet
formula or holds an escape byte.
"""

import csv
import sys


def check(path: str) -> None:
    with open(path, encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, strict=True))
    for row in rows:
        if len(row) != len(rows[0]):
            sys.exit(f"{path}: ragged row {row!r}")
        for cell in row:
            if cell.startswith(("=", "+", "@", "\t", "\r")) or "\x1b" in cell:
                sys.exit(f"{path}: live cell {cell!r}")


for argument in sys.argv[1:]:
    check(argument)
