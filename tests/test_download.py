import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fvstudy.data import sources, transfer_sources
from fvstudy.data.download import Source, fetch
from fvstudy.errors import StudyError

CONTENT = b"a line of data\n" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/gone":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(
            {"/cut": CONTENT[:99], "/altered": CONTENT.upper()}.get(self.path, CONTENT)
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.asked, http.url = [], f"http://127.0.0.1:{http.server_port}/"
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield http
        http.shutdown()


def test_a_file_is_downloaded_once(server, tmp_path):
    for _ in range(2):
        path = fetch(Source(server.url + "file", SHA256), tmp_path / "new/file")
        assert path.read_bytes() == CONTENT
    assert server.asked == ["/file"]


@pytest.mark.parametrize("name", ["gone", "cut", "altered"])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(server, tmp_path, name):
    with pytest.raises(StudyError) as raised:
        fetch(Source(server.url + name, SHA256), tmp_path / "file")
    for needed in (server.url + name, SHA256, f"put it at {tmp_path / 'file'}"):
        assert needed in str(raised.value)
    assert list(tmp_path.iterdir()) == []


def test_a_different_file_in_its_place_is_refused_and_kept(server, tmp_path):
    (tmp_path / "file").write_text("my edits")
    with pytest.raises(StudyError, match="is not the official file"):
        fetch(Source(server.url + "file", SHA256), tmp_path / "file")
    assert (tmp_path / "file").read_text() == "my edits"


@pytest.fixture
def official(server, monkeypatch):
    for domain in ("FEVER", "FNC"):
        monkeypatch.setattr(sources, f"_{domain}_URL", server.url)
        names = getattr(sources, f"_{domain}_SHA256")
        monkeypatch.setattr(sources, f"_{domain}_SHA256", dict.fromkeys(names, SHA256))
    return server


def test_an_empty_data_folder_gets_the_official_files(official, tmp_path):
    fever, fnc = sources.fever_files(tmp_path), sources.fnc_files(tmp_path)
    assert (fever.name, fnc.name) == ("fever-official", "fnc-1")
    assert (fever.dev.name, fever.test.name) == ("paper_dev.jsonl", "paper_test.jsonl")
    assert fnc.test_bodies.name == "competition_test_bodies.csv"
    assert all(path.read_bytes() == CONTENT for path in fever[1:] + fnc[1:])


def test_the_subset_is_preferred_and_only_its_unfiltered_claims_are_fetched(official, tmp_path):
    (tmp_path / "fever-subset").mkdir()
    (tmp_path / "fever-official").mkdir()
    assert sources.fever_files(tmp_path).dev == tmp_path / "fever-subset/dev.jsonl"
    assert [path.name for path in tmp_path.glob("*/*")] == ["paper_dev.jsonl"]


def test_a_taggers_file_is_fetched_unless_a_sample_stands_in(server, tmp_path, monkeypatch):
    name = "figer/exp.label"
    monkeypatch.setitem(transfer_sources.SOURCES, name, Source(server.url + "file", SHA256))
    assert transfer_sources.data_file(tmp_path, name).read_bytes() == CONTENT
    (tmp_path / "figer-sample").mkdir()
    assert transfer_sources.data_file(tmp_path, name) == tmp_path / "figer-sample/exp.label"
    assert server.asked == ["/file"]
