"""Training under torchrun, and training that is killed."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from builders import ROOT, RUN, TINY, flags, text

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks and kills processes")
# Runs the command line, and notes which pictures each process trains on and which files it writes.
WATCHED = f"""
import json, os, runpy, sys
runpy.run_path({str(ROOT / "run.py")!r})["load_package"]()
from mobilenets.cli.main import main
from mobilenets.tasks.linear.targets import ViewTargets

rank, batch, seen, written = os.environ["RANK"], ViewTargets.batch, [], []
sys.addaudithook(lambda event, arguments: event == "os.rename" and written.append(str(arguments[1])))

def noted(objective, indices, *rest):
    seen.append(indices)
    if rank == os.environ.get("FAILING_RANK") and len(seen) == 3:
        raise OSError("the disk is gone")
    return batch(objective, indices, *rest)

ViewTargets.batch = noted
for arguments in json.loads(sys.argv[1]):
    if status := main(arguments):
        sys.exit(status)
    with open(f"{{arguments[0]}}-{{rank}}.json", "w") as file:
        json.dump({{"seen": seen, "written": [path for path in written if path.startswith("runs")]}}, file)
    seen.clear()
"""
# Imports once, and forks a real process for each line that it reads. Starting each afresh would take minutes.
FORKING = f"""
import json, os, runpy, sys
runpy.run_path({str(ROOT / "run.py")!r})["load_package"]()
import mobilenets.api.training
from mobilenets.cli.main import main
from mobilenets.engine import loop

loop.CHECKPOINT_SECONDS = 0
for line in sys.stdin:
    if not (child := os.fork()):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os._exit(main(json.loads(line)))
    print(child, flush=True)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def torchrun(*arguments, **variables):
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        "2",
    ]
    return subprocess.run(
        [*launcher, *map(str, arguments)], capture_output=True, text=True, timeout=120, env=os.environ | variables
    )


def watched(*commands, **variables):
    return torchrun(
        text("watched.py", WATCHED), json.dumps([list(map(str, command)) for command in commands]), **variables
    )


def test_two_processes_divide_the_data_and_one_scores_and_writes(kinds, places, looks, shapes, trained):
    short = flags(epochs=1, batch_size=16, **TINY)
    tasks = f"[heads.a]\ntask = 'classify'\ndata = '{kinds}'\n[heads.b]\ntask = 'detect'\ndata = '{shapes}'"
    done = watched(
        ["classify", "--data", kinds, "--json", *short],
        ["geolocate", "--data", places, *flags(minutes=0.03, **TINY)],
        ["attributes", "--data", looks, *short],
        ["distill", "--data", shapes, "--teacher", trained.model, *short],
        ["detect", "--data", shapes, "--framework", "frcnn300", "--proposals", 5, *short],
        ["detect", "--data", shapes, "--framework", "ssd300", *short],
        ["multitask", text("tasks.toml", tasks), *short],
    )
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    first, second = (json.loads(Path(f"classify-{rank}.json").read_text()) for rank in (0, 1))
    epoch = [index for process in (first, second) for indices in process["seen"][:12] for index in indices]
    assert sorted(epoch) == list(range(192)) and len(first["seen"][0]) == 8
    assert json.loads(done.stdout.splitlines()[0])["pictures"] == 48 and done.stdout.count('"demo": false') == 1
    timed = [json.loads(Path(f"geolocate-{rank}.json").read_text())["seen"] for rank in (0, 1)]
    assert len(timed[0]) == len(timed[1])
    assert first["written"] and not json.loads(Path("multitask-1.json").read_text())["written"]
    assert len(list(Path("runs").glob("*/model.pt"))) == len(list(Path("runs").iterdir())) == 7


def test_run_py_starts_under_torchrun(shapes):
    done = torchrun(RUN[1], "detect", "--data", shapes, *flags(epochs=1, **TINY))
    assert done.returncode == 0 and done.stderr.count("divided among 2 processes") == done.stdout.count("Model:") == 1


def test_a_failure_in_one_process_ends_both(kinds):
    done = watched(["classify", "--data", kinds, *flags(minutes=30, **TINY)], FAILING_RANK="1")
    assert (
        done.returncode != 0
        and "Error: the disk is gone" in done.stderr
        and not Path("runs/classify/model.pt").exists()
    )


def test_twenty_kills_at_random_moments_change_nothing(kinds, shapes, attributer, looks):
    tasks = f"""[heads.a]\ntask = 'classify'\ndata = '{kinds}'\n[heads.b]\ntask = 'detect'\ndata = '{shapes}'
        [heads.c]\nteacher = '{attributer.model}'\ndata = '{looks}'"""
    command = ["multitask", str(text("tasks.toml", tasks)), *flags(epochs=2, batch_size=2, **TINY | {"resolution": 32})]
    lots, state = random.Random(0), Path("killed/state.pt")
    with subprocess.Popen(
        [sys.executable, "-c", FORKING], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:

        def start(*more):
            print(json.dumps([*command, *more]), file=server.stdin, flush=True)
            return int(server.stdout.readline())

        def saved_at():
            return state.stat().st_mtime_ns if state.exists() else 0

        start("--out", "unbroken")
        assert int(server.stdout.readline()) == 0
        for kill in range(20):
            before, child = saved_at(), start("--out", "killed", *["--resume"] * bool(kill))
            deadline = time.monotonic() + 60
            # Every third falls while the run starts; the others in a step or a save.
            while kill % 3 != 2 and saved_at() == before and time.monotonic() < deadline:
                time.sleep(0.005)
            time.sleep(lots.uniform(0, 0.15))
            os.kill(child, signal.SIGKILL)
            assert int(server.stdout.readline()) == -signal.SIGKILL
        start("--out", "killed", "--resume")
        assert int(server.stdout.readline()) == 0
    torch.testing.assert_close(
        *(torch.load(f"{run}/model.pt")["tensors"] for run in ("unbroken", "killed")), rtol=0, atol=0
    )
