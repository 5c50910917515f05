"""A study whose stages are one trivial notebook, for tests of how stages are run."""

import json
import subprocess
import sys
from contextlib import contextmanager

import nbformat
import psutil
from nbformat.v4 import new_code_cell

from fvstudy.pipeline.project import create_study
from tests.installed import shell, wait_until

RUN = [sys.executable, "-c", "from fvstudy.cli import main; exit(main())", "run"]
# It counts its attempts in its checkpoint, and waits while a file tells it to.
STEP = """
import json, os, time
from pathlib import Path
from fvstudy.study import Study

checkpoint = Study(settings_path).checkpoint_path(name)
checkpoint.parent.mkdir(parents=True, exist_ok=True)
with checkpoint.open("a") as file:
    file.write("x")
Path(f"work/out/{name}").mkdir(parents=True)
Path(f"work/out/{name}/answer").write_text(Path(f"{name}.txt").read_text().strip())
seen = {"attempts": len(checkpoint.read_text()), "pid": os.getpid(), **os.environ}
seen = {key: seen.get(key) for key in ("attempts", "pid", "OMP_NUM_THREADS", "SLURM_JOB_ID")}
Path(f"{name}.draft").write_text(json.dumps(seen))
os.replace(f"{name}.draft", f"{name}.started")
print("working on", name, file=os.sys.stderr)
while os.path.exists(f"{name}.hold"):
    time.sleep(0.05)
assert not os.path.exists(f"{name}.fail"), "told to fail"
"""
STAGES = """
  step:
    foreach: [a, b]
    do:
      cmd: fvstudy stage notebooks/90_step.ipynb work/notebooks/${item}.ipynb name=${item}
      params: [tree]
      deps: [work/code/90_step.txt, "${item}.txt"]
      outs:
        - work/notebooks/${item}.ipynb: *cached
        - work/out/${item}: *cached
  after:
    foreach: [a, b]
    do:
      cmd:
        - echo ${item} >> ran
        - cp work/out/${item}/answer work/after-${item}
      deps: ["work/out/${item}"]
      outs: ["work/after-${item}"]
"""


def study_with_notebook(folder, name, code):
    """Create a study with one notebook of one cell, since `check` reads every notebook's code."""
    create_study(folder)
    notebook = nbformat.read(folder / "notebooks/01_data.ipynb", 4)
    for path in list(folder.glob("notebooks/**/*.ipynb")):
        path.unlink()
    names = '"T", "A", "T-A+stop-rule", "oa-ner", "oa-ner+ss", "figer"'  # as in the settings
    defining = dict.fromkeys(("14_dqn", "25_delexicalize", "26_teacher_student"), names)
    for stem, source in (defining | {name: code}).items():
        notebook.cells = [
            new_code_cell("settings_path = name = None", metadata={"tags": ["parameters"]}),
            new_code_cell(source),
        ]
        nbformat.write(notebook, folder / f"notebooks/{stem}.ipynb")


def toy_study(folder):
    """Return a new study, in which after@a follows step@a, and after@b follows step@b."""
    study_with_notebook(folder, "90_step", STEP)
    pipeline = folder / "dvc.yaml"
    pipeline.write_text(pipeline.read_text().split("\n  fetch:\n")[0] + STAGES)
    give(folder, a="1", b="1")
    return folder


def give(study, **inputs):
    for name, text in inputs.items():
        (study / f"{name}.txt").write_text(text)
        (study / f"{name}.started").unlink(missing_ok=True)


def answers(study):
    return [(study / f"work/out/{name}/answer").read_text() for name in "ab"]


def stale(study):
    return set(json.loads(shell(study, "dvc status --json")))


def started(study, name, run):
    """Wait for a step to start, and return what it saw."""
    wait_until(lambda: (study / f"{name}.started").exists() or run.poll() is not None)
    return json.loads((study / f"{name}.started").read_text())


@contextmanager
def holding(study, names, *options):
    """Start a run, whose steps `names` wait until the block ends. It prints to printed.txt."""
    for name in names:
        (study / f"{name}.hold").touch()
    with (
        (study / "printed.txt").open("w") as printed,
        psutil.Popen([*RUN, *options], cwd=study, stdout=printed, stderr=subprocess.STDOUT) as run,
    ):
        try:
            yield run
        except BaseException:
            run.terminate()
            raise
        finally:
            for name in names:
                (study / f"{name}.hold").unlink(missing_ok=True)
