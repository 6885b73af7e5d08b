"""Draw the Performance page's tables and plot from the file that `run.py` writes."""

import json
from pathlib import Path

import matplotlib.pyplot as plt

from sparseising.publishing import points, use_style
from sparseising.publishing.text import markdown_table

RESULTS = Path(__file__).parents[2] / "book" / "guide" / "performance" / "results.json"


def typeset(work):
    """Put a label into the book's notation."""
    return work.replace("β_c", r"$\beta_c$").replace("n = ", "$N$ = ").replace("c = ", "$c$ = ")


def ratio(row):
    times = row["theirs"] / row["ours"]
    return f"{times:.0f}×" if times >= 10 else f"{times:.1f}×"


def grid_table(cells, order):
    by_work = {}
    for cell in cells:
        if cell["order"] == order:
            by_work.setdefault(cell["work"], []).append(cell)
    header = ["Setting", "Peer, ns", *(cell["column"] for cell in next(iter(by_work.values())))]
    rows = [
        [typeset(work), f"{row[0]['theirs']:g} ({row[0]['peer'].partition('-')[0]})"]
        + [f"{ratio(cell)} ({cell['ours']:.2g})" for cell in row]
        for work, row in by_work.items()
    ]
    return markdown_table([header, *rows])


def other_table(rows):
    body = [
        [
            typeset(r["work"]),
            f"{r['ours']:g} {r['unit']}",
            f"{r['theirs']:g} ({r['peer']})",
            ratio(r),
        ]
        for r in rows
    ]
    return markdown_table([["Work", "Ours", "Peer", "Ratio"], *body])


def cost_table(rows):
    body = [[typeset(r["work"]), f"{r['ours']:g} {r['unit']}"] for r in rows]
    return markdown_table([["Work", "Cost"], *body])


def plot(cells, path):
    use_style()
    works = list(dict.fromkeys(typeset(cell["work"]) for cell in cells))
    fig, axes = plt.subplots(1, 2, sharex=True, sharey=True, figsize=(6.8, 6))
    for ax, order in zip(axes, ["sweep", "random"], strict=True):
        own = [cell for cell in cells if cell["order"] == order]
        for k, column in enumerate(dict.fromkeys(cell["column"] for cell in own)):
            ratios = [c["theirs"] / c["ours"] for c in own if c["column"] == column]
            ax.plot(ratios, works, label=column, **points(k))
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14))
        ax.axvline(1, color="black", linestyle="-", linewidth=0.8)
        ax.grid(color="0.9")
        ax.set(xscale="log", title=f"{order} order", xlabel="times faster than the peer")
        ax.set_xticks([1, 3, 10, 30, 100], ["1", "3", "10", "30", "100"])
    axes[0].invert_yaxis()
    fig.savefig(path)


def write():
    results = json.loads(RESULTS.read_text("utf-8"))
    machine, rows = results["machine"], results["rows"]
    cells = [row for row in rows if row.get("column")]
    versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
    hardware = f"{machine['cores']} cores of {machine['processor']}"
    parts = {
        "machine": f"Measured on {hardware}, in {machine['code']} code, with {versions}.",
        "sweep": grid_table(cells, "sweep"),
        "random": grid_table(cells, "random"),
        "other": other_table([row for row in rows if row.get("column") == ""]),
        "costs": cost_table([row for row in rows if "peer" not in row]),
    }
    for name, text in parts.items():
        RESULTS.with_name(f"{name}.txt").write_text(text + "\n", "utf-8")
    plot(cells, RESULTS.with_name("ratios.png"))


if __name__ == "__main__":
    write()
