"""A Hugging Face data set is a domain as it comes: from the hub, or from a folder."""

import hashlib
import json
import re
import shutil
import socket
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import datasets
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, Value
from huggingface_hub import constants, hf_api

from fvstudy.cli import main
from fvstudy.data.records import STANCES, Pair
from fvstudy.errors import StudyError
from fvstudy.files.claims import read_user_pairs
from fvstudy.files.huggingface import hub_name, pinned
from fvstudy.files.labelled import read_labelled_claims, read_labelled_pairs, read_splits
from fvstudy.files.output import write_rows
from fvstudy.pipeline.project import complete_settings, create_study
from fvstudy.settings import OwnPairs, Settings
from fvstudy.storage import load_records
from tests.helpers import ROOT, write_jsonl
from tests.installed import shell

AGREE, DISAGREE, DISCUSS, _ = STANCES
NAMES = ["entailment", "neutral", "contradiction"]
LABELS = {"entailment": "SUPPORTS", "neutral": "NOT ENOUGH INFO", "contradiction": "REFUTES"}
ENTRY = f"pairs: {{nli: {{path: someone/nli, labels: {json.dumps(LABELS)}}}}}"
FIRST, SECOND = "a" * 40, "b" * 40


def split(name, labels):
    rows = {"premise": [f"text {n}" for n in range(len(labels))], "label": labels}
    rows["hypothesis"] = [f"{name} {n}" for n in range(len(labels))]
    texts = dict.fromkeys(["premise", "hypothesis"], Value("string"))
    return Dataset.from_dict(rows, Features(texts | {"label": ClassLabel(names=NAMES)}))


def nli(**changed):
    labels = {"train": [0, 1, 2], "validation": [1, 0], "test": [2, -1, 0]} | changed
    return DatasetDict({name: split(name, given) for name, given in labels.items() if given})


def as_on_the_hub(data, folder, config="data"):
    for name, rows in data.items():
        for shard in range(2):
            path = folder / config / f"{name}-0000{shard}-of-00002.parquet"
            rows.shard(2, shard).to_parquet(path)
    return folder


def read(folder, path, labels=LABELS, reader=read_labelled_pairs, **settings):
    entry = OwnPairs(path=path, labels=labels, **settings)
    return read_splits(folder, entry, partial(reader, stances=entry.stances))


def claims_by_split(splits):
    return {name: [pair.claim for pair in pairs] for name, pairs in splits.items()}


def check_whole(splits):
    assert claims_by_split(splits) == {
        "train": ["train 0", "train 1", "train 2"],
        "dev": ["validation 0", "validation 1"],
        "test": ["test 0", "test 2"],
    }
    assert [pair.label for pair in splits["train"]] == [AGREE, DISCUSS, DISAGREE]
    assert [(p.id, p.evidence) for p in splits["test"]] == [("1", "text 0"), ("3", "text 2")]


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """A hub on loopback with one data set, whose newest commit is the last folder in `commits`."""
    commits = tmp_path / "commits"
    commits.mkdir()

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def send(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            route = r"(?:/api)?/datasets/someone/nli(?:/([\w-]+)/(\w+)/?(.*))?"
            found = re.fullmatch(route, unquote(urlsplit(self.path).path))
            if not found or not any(commits.iterdir()):
                return self.send(404, X_Error_Code="RepoNotFound")
            kind, revision, name = found.groups("main")
            folder = max(commits.iterdir()) if revision == "main" else commits / revision
            if not folder.is_dir():
                return self.send(404, X_Error_Code="RevisionNotFound")
            if kind == "resolve":
                if not (folder / name).is_file():
                    return self.send(404, X_Error_Code="EntryNotFound", X_Repo_Commit=folder.name)
                content = (folder / name).read_bytes()
                tag = hashlib.sha1(content).hexdigest()
                return self.send(200, content, ETag=tag, X_Repo_Commit=folder.name)
            if kind != "tree":
                about = {"id": "someone/nli", "sha": folder.name}
                return self.send(200, json.dumps([] if kind == "paths-info" else about).encode())
            pattern = "**/*" if "recursive=true" in self.path.lower() else "*"
            entries = [
                {"type": "file" if path.is_file() else "directory", "oid": folder.name}
                | {"path": str(path.relative_to(folder)), "size": path.stat().st_size}
                for path in (folder / name).glob(pattern)
            ]
            return self.send(200, json.dumps(entries).encode())

        do_HEAD = do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        endpoint, look_up = f"http://127.0.0.1:{server.server_port}", socket.getaddrinfo

        def only_this_server(host, port, *rest, **options):
            assert (host, port) == server.server_address
            return look_up(host, port, *rest, **options)

        monkeypatch.setattr(socket, "getaddrinfo", only_this_server)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(hf_api.api, "endpoint", endpoint)
        monkeypatch.setattr(datasets.config, "HF_ENDPOINT", endpoint)
        monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
        urls = datasets.config.HUB_DATASETS_URL.partition("/datasets/")
        monkeypatch.setattr(datasets.config, "HUB_DATASETS_URL", endpoint + "".join(urls[1:]))
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield commits
        server.shutdown()


def test_a_name_on_the_hub_is_pinned_and_a_later_commit_changes_nothing(hub, tmp_path):
    as_on_the_hub(nli(), hub / FIRST)
    path = tmp_path / "params.yaml"
    path.write_text((ROOT / "params.yaml").read_text().replace("pairs: {}", ENTRY))
    assert complete_settings(path) == [f"the commit in someone/nli@{FIRST}"]
    as_on_the_hub(nli(test=[1, 1]), hub / SECOND)
    assert complete_settings(path) == []
    check_whole(read(tmp_path, Settings.read(path).own.pairs["nli"].path))
    newest = read(tmp_path, pinned("someone/nli@main", tmp_path))
    assert [pair.label for pair in newest["test"]] == [DISCUSS, DISCUSS]
    with pytest.raises(StudyError, match="someone/nli: cannot load this Hugging Face data set"):
        read(tmp_path, f"someone/nli@{'c' * 40}")


@pytest.mark.slow
def test_the_pipeline_takes_a_name_on_the_hub_and_reruns_only_for_another_commit(hub, tmp_path):
    as_on_the_hub(nli(train=None, validation=None), hub / FIRST)
    create_study(study := tmp_path / "study")
    path = study / "params.yaml"
    path.write_text(path.read_text().replace("pairs: {}", ENTRY))
    variables = {"HF_ENDPOINT": constants.ENDPOINT, "HF_HOME": str(tmp_path / "home")}
    variables |= {"HF_HUB_CACHE": constants.HF_HUB_CACHE, "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
    shell(study, "fvstudy run own_pairs", HF_HUB_DISABLE_TELEMETRY="1", **variables)
    stored = load_records(Pair, study / "work/data/own/nli/test.parquet")
    assert [pair.label for pair in stored] == [DISAGREE, AGREE]
    as_on_the_hub(nli(test=[1, 1]), hub / SECOND)
    assert json.loads(shell(study, "dvc status --json own_pairs@nli")) == {}
    path.write_text(path.read_text().replace(FIRST, SECOND))
    assert list(json.loads(shell(study, "dvc status --json own_pairs@nli"))) == ["own_pairs@nli"]


def test_a_mistyped_path_is_not_taken_for_a_name_on_the_hub(tmp_path):
    (tmp_path / "mine").mkdir()
    for path in ("mine/reviews", "other/reviews.csv", "reviews", "/data/reviews", "../a/b"):
        assert hub_name(path, tmp_path) is None
    with pytest.raises(StudyError, match=r'"mnie/reviews" is no file or folder in .* hub did not'):
        pinned("mnie/reviews", tmp_path)


def test_a_saved_folder_and_the_hubs_layout_are_read_with_their_label_names(tmp_path, capsys):
    nli().save_to_disk(tmp_path / "saved")
    check_whole(read(tmp_path, "saved"))
    assert "saved, split test: left out 1 of 3 rows, unlabelled" in capsys.readouterr().err
    check_whole(read(tmp_path, as_on_the_hub(nli(), tmp_path / "a clone").name))
    check_whole(read(tmp_path, "saved", {0: "SUPPORTS", 1: "NOT ENOUGH INFO", 2: "REFUTES"}))
    assert claims_by_split(read(tmp_path, "saved/train")) == {
        "test": ["train 0", "train 1", "train 2"]
    }
    nli().remove_columns("premise").rename_column("hypothesis", "claim").save_to_disk(
        tmp_path / "c"
    )
    claims = read(tmp_path, "c", reader=read_labelled_claims)
    assert [(claim.id, claim.label) for claim in claims["test"]] == [
        ("test-1", "REFUTES"),
        ("test-3", "SUPPORTS"),
    ]
    with pytest.raises(StudyError, match='split test, row 1: label "contradiction" is not one of'):
        read(tmp_path, "saved", {"entailment": "SUPPORTS", "neutral": "REFUTES"})


def test_dev_is_the_test_where_the_test_has_no_labels(tmp_path, capsys):
    nli(test=[-1, -1]).save_to_disk(tmp_path / "hidden")
    nli(test=None).save_to_disk(tmp_path / "absent")
    for name in ("hidden", "absent"):
        splits = claims_by_split(read(tmp_path, name))
        assert (set(splits), splits["test"][0]) == ({"train", "test"}, "validation 0")
        assert "split validation is the test" in capsys.readouterr().err
    with pytest.raises(StudyError, match="split test: no row has a label; name a labelled one"):
        read(tmp_path, "hidden", splits={"test": "test"})


def test_splits_and_configurations_of_other_names_are_chosen_in_the_settings(tmp_path):
    nli(validation=None, test=None, matched=[0, 1], other=[2, 2]).save_to_disk(tmp_path / "saved")
    with pytest.raises(StudyError, match=r"has the splits train, matched, other\. Say which"):
        read(tmp_path, "saved")
    chosen = claims_by_split(read(tmp_path, "saved", splits={"test": "other", "dev": "matched"}))
    assert (chosen["dev"][0], chosen["test"][0]) == ("matched 0", "other 0")

    as_on_the_hub(nli(test=[1, 1]), as_on_the_hub(nli(), tmp_path / "two", "en"), "de")
    configs = [{"config_name": name, "data_dir": name} for name in ("en", "de")]
    (tmp_path / "two/README.md").write_text(f"---\nconfigs: {json.dumps(configs)}\n---\n")
    with pytest.raises(StudyError, match=r"\['en', 'de'\]; name one as `config`"):
        read(tmp_path, "two")
    check_whole(read(tmp_path, "two", config="en"))
    shutil.rmtree(tmp_path / "saved/other")
    with pytest.raises(StudyError, match="saved: cannot load this Hugging Face data set"):
        read(tmp_path, "saved")


def test_minus_one_is_a_label_like_any_other_in_a_plain_file(tmp_path):
    rows = [{"claim": "c", "evidence": "e", "label": label} for label in (1, -1)]
    write_jsonl(tmp_path / "a.jsonl", *rows)
    pairs = read(tmp_path, "a.jsonl", {1: "SUPPORTS", -1: "REFUTES"})["test"]
    assert [pair.label for pair in pairs] == [AGREE, DISAGREE]
    with pytest.raises(StudyError, match='line 2: label "-1" is not one of'):
        read(tmp_path, "a.jsonl", {1: "SUPPORTS", 0: "REFUTES"})


def test_a_command_takes_one_saved_split_and_keeps_its_numbers(tmp_path):
    nli().save_to_disk(tmp_path / "saved")
    rows, pairs = read_user_pairs(tmp_path / "saved/test")
    assert pairs[0] == ("test 0", "text 0")
    for name in ("out.csv", "out.jsonl", "out.parquet"):
        write_rows([row.written for row in rows], tmp_path / name)
        assert [r.text("label") for r in read_user_pairs(tmp_path / name)[0]] == ["2", "-1", "0"]
    with pytest.raises(StudyError, match=r"has 3 splits; give the folder of one: .*saved/train"):
        read_user_pairs(tmp_path / "saved")


@pytest.mark.parametrize(
    ("answers", "options"),
    [
        (["entailment", "neutral", "neutral"], []),
        ([0, 1, 1], []),
        (["SUPPORTS", "discuss", "discuss"], ["--labels", "0=SUPPORTS,1=discuss,2=REFUTES"]),
    ],
)
def test_score_reads_a_class_label_by_its_name_or_its_number(tmp_path, capsys, answers, options):
    nli()["train"].to_parquet(tmp_path / "gold.parquet")
    write_jsonl(tmp_path / "a.jsonl", *({"predicted_label": label} for label in answers))
    files = [str(tmp_path / name) for name in ("gold.parquet", "a.jsonl")]
    assert main(["score", "pairs", *files, "--by-position", "--json", *options]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == pytest.approx(2 / 3)
