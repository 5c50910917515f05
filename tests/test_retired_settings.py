"""What was stored while `runtime.processes` was a setting still opens."""

import pytest
from ruamel.yaml import YAML

from fvstudy.errors import StudyError
from fvstudy.models.settings import RuntimeSettings
from fvstudy.runs import Run
from fvstudy.settings import Settings
from fvstudy.study import Study
from tests.helpers import ROOT


def settings_with(tmp_path, **runtime):
    values = YAML(typ="safe").load(ROOT / "params.yaml")
    values["runtime"] |= runtime
    YAML().dump(values, tmp_path / "params.yaml")
    return tmp_path / "params.yaml"


@pytest.mark.parametrize("processes", [None, 4])
def test_old_settings_read_as_those_without_it(tmp_path, processes):
    path = settings_with(tmp_path, processes=processes, precision="fp32")
    assert Settings.read(path).runtime.model_dump() == {"device": "auto", "precision": "fp32"}
    assert Study(path).settings(RuntimeSettings) == RuntimeSettings(precision="fp32")


def test_another_unknown_name_is_still_refused(tmp_path):
    with pytest.raises(StudyError, match='"process" is not a setting'):
        Settings.read(settings_with(tmp_path, process=2))


def test_removing_it_from_the_settings_keeps_a_trainings_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv("FVSTUDY_CODE", str(ROOT / "LICENSE"))
    paths = []
    for runtime in ({"processes": 2}, {}, {"precision": "fp32"}):
        study = Study(settings_with(tmp_path, **runtime))
        study.settings(RuntimeSettings)
        paths.append(study.checkpoint_path("classifier"))
    assert paths[0] == paths[1] != paths[2]


def test_an_old_runs_manifest_keeps_its_record(format_2):
    runs = (Run.open(path.parent) for path in format_2.glob("study/runs/*/*/fvstudy.json"))
    recorded = next(r for run in runs if (r := run.provenance["settings"].get("runtime")))
    assert "processes" in recorded
    assert RuntimeSettings(**recorded).device == recorded["device"]
