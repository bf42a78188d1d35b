#!/usr/bin/env python3
"""Writes each TypeScript block of the pages that are named into snippets/, as a program."""

import re
import sys
from pathlib import Path

Path("snippets").mkdir(exist_ok=True)
for page in map(Path, sys.argv[1:]):
    for number, code in enumerate(re.findall(r"```ts\n(.*?)```", page.read_text(), re.S), 1):
        Path(f"snippets/{page.stem}-{number}.ts").write_text(code)
