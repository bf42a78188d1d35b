"""A data analysis: send a table to a sandbox, and get a figure back as chart.png."""

import sys
from pathlib import Path

from emberpod import Sandbox

SALES = """\
month,north,south,west
Jan,120,90,60
Feb,135,85,75
Mar,160,95,110
Apr,155,120,140
"""
CELLS = [
    "import pandas; sales = pandas.read_csv('sales.csv', index_col='month')",
    "print('Best region:', sales.sum().idxmax())",
    "sales.plot.bar(title='Sales by region', rot=0);",
]

with Sandbox.create() as sandbox:
    sandbox.files.write("sales.csv", SALES)
    # The kernel keeps its variables from one cell to the next.
    for code in CELLS:
        cell = sandbox.repl.run(code)
        if cell.status != "ok":
            sys.exit(cell.text)
        print(cell.text, end="")

Path("chart.png").write_bytes(cell.images[0])
print("Wrote chart.png")
