"""`make same`: checks whether today's code still gives the committed runs.

The last checked commit and the working tree each get a copy in work/same/. Both run the text stages
of `cpu` on the whole data, and a trial of every kind of run, and their outputs are compared.
"""

import hashlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from argparse import ArgumentParser
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import psutil
from ruamel.yaml import YAML

from fvstudy.errors import StudyError
from fvstudy.git import git
from fvstudy.pipeline.checked import FILE, Checked, code_digest
from fvstudy.pipeline.lock import claim_study
from fvstudy.pipeline.project import DATA_LINK
from fvstudy.pipeline.stages import Stage, kind_of, needed_for, parents_of, read_stages
from fvstudy.pipeline.trial import draw_data, trial_of_every_kind
from fvstudy.runs import FILE as PREDICTIONS_FILE
from fvstudy.storage import MANIFEST, files_in, load_json, open_parquet
from fvstudy.study import LIBRARIES, Study, find_settings

PROFILE, TRIAL = "cpu", "trial"
TEXT_STAGES = ("data", "index", "retrieve", "pairs")
CODE = ("fvstudy", "notebooks", "dvc.yaml", f"profiles/{PROFILE}/params.yaml")
COPIED = (
    *CODE, "params.yaml", "profiles/*/params.yaml", ".gitignore", ".dvcignore", ".dvc/config",
    ".dvc/.gitignore",
)  # fmt: skip


def _scratch_folder(root: Path) -> Path:
    """Return the folder for this processor and these libraries, and delete those of any other."""
    import torch

    versions = [version(name) for name in LIBRARIES if name != "fvstudy"]
    machine = repr([torch.cpu.get_capabilities()["cpu_name"], sys.version, *versions])
    folder = root / "work/same" / hashlib.sha256(machine.encode()).hexdigest()[:8]
    for other in set(folder.parent.glob("*")) - {folder}:
        shutil.rmtree(other)
    return folder


def copy_code(root: Path, commit: str | None, copy: Path) -> None:
    """Put the code of `commit`, or of the working tree, in `copy`, beside its earlier outputs."""
    for name in ("fvstudy", "notebooks"):
        shutil.rmtree(copy / name, ignore_errors=True)
    copy.mkdir(parents=True, exist_ok=True)
    git(copy, "init")
    if commit:
        with tarfile.open(fileobj=io.BytesIO(git(root, "archive", commit, *COPIED))) as archive:
            archive.extractall(copy, filter="data")
        return
    for source in (path for pattern in COPIED for path in root.glob(pattern)):
        target = copy / source.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy(source, target)


def _run(copy: Path, profile: str, data: Path, stages: Iterable[str]) -> None:
    """Run stages with the copy's own library, on one thread so that sums keep their order."""
    command = [sys.executable, "-c", "from fvstudy.cli import main; exit(main())", "run", *stages]
    variables = {"PYTHONPATH": str(copy), "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    with (log := copy / f"{profile}.log").open("w") as output:
        status = subprocess.call(
            [*command, "--profile", profile, "--data", str(data)],
            cwd=copy, env=os.environ | variables, stdout=output, stderr=subprocess.STDOUT,
        )  # fmt: skip
    if status:
        ending = "\n".join(log.read_text().splitlines()[-5:])
        raise StudyError(f"a stage of {profile} failed, so nothing was compared. {log}:\n{ending}")


def _study(copy: Path, profile: str) -> Study:
    return Study(copy / "profiles" / profile / "params.yaml")


def _run_both_profiles(copy: Path, data: Path, drawn: Path) -> None:
    _run(copy, PROFILE, data, TEXT_STAGES)
    settings = copy / "profiles" / TRIAL / "params.yaml"
    settings.parent.mkdir(exist_ok=True)
    values = YAML(typ="safe").load(_study(copy, PROFILE).settings_path)
    YAML().dump(trial_of_every_kind(values, TRIAL), settings)
    stages = read_stages(Study(settings))
    _run(copy, TRIAL, drawn, [name for name, stage in stages.items() if stage.runs])


def _contents(path: Path) -> dict[Path, bytes]:
    """Return a digest of each file, without a run's provenance, descriptions and compression."""
    digests = {}
    for file in files_in(path):
        content = file.read_bytes()
        if file.name == MANIFEST:
            manifest = load_json(file) | {"provenance": None}
            for system in manifest.get("systems", {}).values():
                system["description"] = None
            content = json.dumps(manifest).encode()
        elif file.name == PREDICTIONS_FILE:
            content = repr(open_parquet(file).read().to_pydict()).encode()
        digests[file.relative_to(path)] = hashlib.sha256(content).digest()
    return digests


def _differing(out: Path, before: Path, after: Path) -> list[Path]:
    """Return the files of an output that differ, or that only one side has."""
    changed = _contents(before / out).items() ^ _contents(after / out).items()
    return sorted({out / file for file, _ in changed})


def kinds_changed_by_text(stages: Mapping[str, Stage], before: Path, after: Path) -> set[str]:
    """Return the kinds of stage that write, or come after, a text output that differs."""
    outs = [out for name in TEXT_STAGES for out in stages[name].outs if out.suffix != ".ipynb"]
    changed = [file for out in outs for file in _differing(out, before, after)]
    # The later text stages are compared themselves, so a difference is not traced through them.
    later = {name: stage for name, stage in stages.items() if name not in TEXT_STAGES}
    parents = parents_of(later | {"": Stage("", [], [], changed)})
    reached = {""}
    for name in needed_for([], later):
        if parents[name] & reached:
            reached.add(name)
    folders = {folder for file in changed for folder in file.parents}
    reached |= {name for name in TEXT_STAGES if folders.intersection(stages[name].runs)}
    return {kind_of(name) for name in reached - {""} if stages[name].runs}


def kinds_changed_in_trial(stages: Mapping[str, Stage], before: Path, after: Path) -> set[str]:
    """Return the kinds of stage of which some run differs."""
    return {
        kind_of(name)
        for name, stage in stages.items()
        if any(_differing(out, before, after) for out in stage.runs)
    }


def record(root: Path, commit: str, kinds: set[str]) -> None:
    """Advance each checked profile to `commit`, and list its runs of these kinds as behind."""
    for path in root.glob(f"profiles/*/{FILE}"):
        study = Study(path.with_name("params.yaml"))
        stages = read_stages(study)
        behind = {name for name, stage in stages.items() if stage.runs and kind_of(name) in kinds}
        behind |= set(load_json(path)["behind"]).intersection(stages)
        Checked(commit, code_digest(study), sorted(behind)).save(study)


def check(data: Path | None) -> set[str]:
    """Return the kinds of run that differ, and record the outcome if the code is committed."""
    study = Study(find_settings(PROFILE))
    if not (checked := Checked.read(study)):
        raise StudyError(f"{study.folder / FILE} is missing; `make same` is for a clone of fvstudy")
    claim_study(root := study.root.resolve())
    if not data:
        data = study.folder / DATA_LINK
        data = data if data.exists() else root / "downloads"
        data.mkdir(exist_ok=True)
    data, scratch = data.resolve(), _scratch_folder(root)
    head = git(root, "rev-parse", "HEAD").decode().strip()
    is_committed = not git(root, "status", "--porcelain", "--", *CODE)
    digest, copies = code_digest(study), (scratch / "checked", scratch / "current")
    copy_code(root, checked.commit, copies[0])
    copy_code(root, None, copies[1])
    print(f"Comparing {checked.commit[:7]} with the working tree. The logs are in {scratch}.")
    _run(copies[1], PROFILE, data, ["fetch"])  # alone, as both copies share the downloads
    draw_data(data, drawn := scratch / "data")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda copy: _run_both_profiles(copy, data, drawn), copies))
    kinds = set()
    for profile, compare in {PROFILE: kinds_changed_by_text, TRIAL: kinds_changed_in_trial}.items():
        before, after = (_study(copy, profile) for copy in copies)
        kinds |= compare(read_stages(after), before.folder, after.folder)
    print(f"These kinds of run differ: {', '.join(sorted(kinds))}." if kinds else "All are equal.")
    if is_committed and code_digest(study) == digest:
        record(root, head, kinds)
        print(f"Recorded {head[:7]} in profiles/*/{FILE}. Commit those files.")
        if kinds:
            print("Then `make rescore` each of those profiles, so that its report names the runs.")
    else:
        print("Nothing was recorded, as the code has uncommitted edits.")
    return kinds


def _stop(number: int, frame: object) -> None:
    """Pass a signal on to the runs in both copies, and exit."""
    for run in psutil.Process().children():
        run.send_signal(number)
    sys.exit(128 + number)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, _stop)
    parser = ArgumentParser(description="Check whether today's code gives the committed runs.")
    parser.add_argument("--data", type=Path, metavar="DIR", help="the data folder")
    try:
        sys.exit(bool(check(parser.parse_args().data)))
    except StudyError as error:
        sys.exit(f"fvstudy: {error}")
