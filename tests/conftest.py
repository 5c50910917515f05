import os
import tarfile

import pytest
import torch
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

from fvstudy.data.fever import read_pages
from fvstudy.search.index import PageIndex, build_index
from tests.helpers import FEVER_SAMPLE, ROOT
from tests.installed import install


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs CUDA; without it, skipped unless -m asks for it")
    # One thread, also in the processes that tests start, so that every run sums in one order.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index") / "index"
    build_index(read_pages(FEVER_SAMPLE / "wiki-pages"), folder)
    return PageIndex(folder)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """An untrained one-layer BERT in a folder, with an NLI model's label names."""
    folder = tmp_path_factory.mktemp("tiny-bert")
    words = "[PAD] [UNK] [CLS] [SEP] [MASK] yes no maybe other person page : c e"
    pieces = [*words.split(), *(f"##{digit}" for digit in range(10))]
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.15,  # at the usual 0.02, so narrow a model starts on a plateau
        id2label={0: "contradiction", 1: "entailment", 2: "neutral"},
    )
    torch.manual_seed(0)
    BertForSequenceClassification(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def save_every_step(monkeypatch):
    monkeypatch.setattr("fvstudy.models.training.SECONDS_BETWEEN_SAVES", 0)


def unpack_released(name, folder):
    with tarfile.open(ROOT / f"tests/released/{name}.tar.xz") as archive:
        archive.extractall(folder / name, filter="data")
    return folder / name


@pytest.fixture
def format_1(tmp_path):
    return unpack_released("format-1", tmp_path)


@pytest.fixture
def format_2(tmp_path):
    return unpack_released("format-2", tmp_path)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Its tests share the group `wheel`, so that one worker builds it."""
    return install(tmp_path_factory.mktemp("wheel"))
