import pytest

from fvstudy.data.records import Label
from fvstudy.errors import StudyError
from fvstudy.evidence.cases import Case
from fvstudy.storage import (
    FORMAT_VERSION,
    MANIFEST,
    load_records,
    read_manifest,
    save_json,
    save_records,
    versioned_folder,
)
from tests.helpers import case


def test_records_come_back_equal(tmp_path):
    cases = [case(Label.NEI, 0), case(Label.REFUTES, 3, [0], [1, 2])]
    save_records(cases, tmp_path / "cases.parquet")
    assert load_records(Case, tmp_path / "cases.parquet") == cases


def test_a_folder_is_replaced_whole_or_left_alone(tmp_path):
    for name in ("first", "second"):
        with versioned_folder(tmp_path / "model", "agent") as draft:
            (draft / name).touch()
    with pytest.raises(OSError, match="disk full"), versioned_folder(tmp_path / "model", "agent"):
        raise OSError("disk full")
    assert {path.name for path in tmp_path.rglob("*")} == {"model", "second", MANIFEST}


def test_a_missing_foreign_or_newer_folder_is_refused(tmp_path):
    with pytest.raises(StudyError, match="is missing"):
        read_manifest(tmp_path, "agent")
    save_json({"kind": "agent", "format_version": FORMAT_VERSION + 1}, tmp_path / MANIFEST)
    with pytest.raises(StudyError, match='holds "agent", where "index" is needed'):
        read_manifest(tmp_path, "index")
    with pytest.raises(StudyError, match="upgrade fvstudy"):
        read_manifest(tmp_path, "agent")
