"""Trains torchvision's SSDlite and our default detector on the same sets, and plots AP against seconds.

Finished trials are kept in the output folder, so a stopped benchmark goes on where it was.
"""

import argparse
import csv
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import in_new_process, machine, mobilenets
from matplotlib.figure import Figure
from ssdlite_peer import train_peer


def train_ours(data: Path, seconds: float, seed: int) -> dict:
    with TemporaryDirectory() as out:
        metrics = mobilenets("detect", "--data", data, "--minutes", seconds / 60, "--seed", seed, "--out", out)
        rows = list(csv.DictReader(Path(out, "history.csv").read_text().splitlines()))
    return {
        "val": metrics["AP"],
        "test": metrics["test"] and metrics["test"]["AP"],
        "curve": [(float(row["seconds"]), float(row["val_AP"])) for row in rows if row["val_AP"]],
        "epochs": float(rows[-1]["epoch"]),
    }


def trial(path: Path, run: Callable[[], dict]) -> dict:
    if not path.exists():
        path.write_text(json.dumps(run()))
    result = json.loads(path.read_text())
    print(f"{path.stem}: val AP {result['val']:.3f}, {result['epochs']:.0f} epochs in {result['curve'][-1][0]:.1f} s")
    return result


def cell(trials: list[dict]) -> str:
    """Median validation AP / median test AP."""
    scores = ([trial[split] for trial in trials if trial[split] is not None] for split in ("val", "test"))
    return " / ".join(f"{median(values):.3f}" for values in scores if values)


def plot(peers: dict, ours: dict, path: Path) -> None:
    figure = Figure(figsize=(3.6 * len(peers), 3.2), layout="constrained")
    for axes, (name, peer) in zip(figure.subplots(1, len(peers), squeeze=False)[0], peers.items(), strict=True):
        axes.plot(*zip(*peer["curve"], strict=True), "o-", color="grey", label="torchvision SSDlite")
        axes.axhline(peer["val"], color="grey", linestyle=":", linewidth=1)
        for number, (seconds, trials) in enumerate(ours[name].items()):
            for seed, run in enumerate(trials):
                label = None if seed else f"ours, {seconds:g} s run"
                axes.plot(*zip(*run["curve"], strict=True), "o-", color=f"C{number}", markevery=[-1], lw=1, label=label)
        axes.set(title=name, xlabel="seconds", ylabel="validation AP", xlim=(0, None), ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, default=Path("runs/time-to-accuracy"))
    parser.add_argument("--seconds", type=float, nargs="+", default=[30, 300], help="the peer gets the longest")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer-lr", type=float, nargs="+", default=[2e-3, 5e-3], help="the better one counts")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    longest, peers, ours = max(options.seconds), {}, {}
    for data in options.data:
        ours[data.name] = {
            seconds: [
                trial(
                    options.out / f"{data.name}-ours-{seconds:g}s-seed{seed}.json",
                    partial(train_ours, data, seconds, seed),
                )
                for seed in range(options.seeds)
            ]
            for seconds in options.seconds
        }
        tried = [
            trial(
                options.out / f"{data.name}-peer-{longest:g}s-lr{lr:g}.json",
                partial(in_new_process, train_peer, data, longest, lr, 0),
            )
            for lr in options.peer_lr
        ]
        peers[data.name] = max(tried, key=lambda run: run["val"])
    plot(peers, ours, options.out / "time-to-accuracy.png")
    print(f"\n{machine()}. AP on val / test.\n")
    print(f"| set | peer, {longest:g} s |", *(f"ours, {seconds:g} s |" for seconds in options.seconds))
    print("| --- " * (2 + len(options.seconds)) + "|")
    for name, peer in peers.items():
        print(f"| {name} | {cell([peer])} |", *(f"{cell(trials)} |" for trials in ours[name].values()))


if __name__ == "__main__":
    main()
