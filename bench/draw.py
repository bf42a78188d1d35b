"""Draws the results of `make bench`: draw.py RESULTS.json >FILE.svg"""

import json
import sys
from html import escape
from pathlib import Path
from typing import TypedDict

# Each row's title, and what its baseline is.
TIMES = {
    "exec": ("Run a command", "bash alone"),
    "peer_exec": ("The same", "SWE-ReX"),
    "create_warm": ("Create, warm", "HTTP, Redis and a commit"),
    "tti": ("Create and run", "bare bwrap"),
    "burst": ("100 of those at once", "bare bwrap"),
    "create_cold": ("Create, cold", "bare bwrap"),
    "repl": ("Run a Python cell", "jupyter_client"),
    "checkpoint_first": ("Checkpoint 500 MB", "restic or borg"),
    "checkpoint_next": ("Again, 1% changed", "restic or borg"),
    "restore": ("Restore it", "restic or borg"),
}
RATES = {
    "exec_rate": ("Commands", "bash alone"),
    "churn": ("Create, run and stop", "bare bwrap"),
    "gateway_rate": ("Status calls", "nginx"),
    "download": ("Download", "two nginx proxies"),
    "upload": ("Upload", "two nginx proxies"),
    "egress": ("Fetch through the proxy", "tinyproxy"),
}
WIDTH, LEFT, LONGEST, ROW, BAR = 760, 180, 340, 38, 13
OURS, THEIRS = "#d9531e", "#9aa0a6"


class Result(TypedDict):
    value: float
    baseline: float
    unit: str


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def bar(y: int, value: float, most: float, colour: str, label: str) -> str:
    length = LONGEST * value / most
    figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    shape = f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="{BAR}" fill="{colour}"/>'
    return shape + text(LEFT + length + 6, y + 11, f"{figure} {label}")


def draw(results: dict[str, Result]) -> str:
    parts = []
    y = 8
    for heading, rows in (("Time: shorter is better", TIMES), ("Rate: longer is better", RATES)):
        parts.append(text(12, y + 16, heading, 'font-weight="bold" font-size="14"'))
        y += 30
        for name, (title, baseline) in rows.items():
            result = results[name]
            most = max(result["value"], result["baseline"])
            unit = result["unit"]
            parts += [
                text(LEFT - 10, y + 18, title, 'text-anchor="end"'),
                bar(y, result["value"], most, OURS, f"{unit}, Emberpod"),
                bar(y + BAR + 1, result["baseline"], most, THEIRS, f"{unit}, {baseline}"),
            ]
            y += ROW
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}"'
            ' font-family="sans-serif" font-size="12">',
            f'<rect width="{WIDTH}" height="{y}" fill="white"/>',
            *parts,
            "</svg>",
        ]
    )


if __name__ == "__main__":
    print(draw(json.loads(Path(sys.argv[1]).read_text())))
