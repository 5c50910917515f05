"""The data that only the transfer half reads: further test sets, and what teaches its taggers."""

from pathlib import Path

from fvstudy.data.download import Source, fetch

_GITHUB = "https://raw.githubusercontent.com/"
_TEXTENT = "studio-ousia/textent/2a73ef2f6a0d29d4d1c1085a75fa0b7592bdd376/dataset/entity_typing/"
_DIMSUM = "dimsum16/dimsum-data/3af1dd34ce49783e0ab99f31e989dd6171f75433/"
SOURCES = {
    "fever-symmetric/fever_symmetric_test.jsonl": Source(
        f"{_GITHUB}TalSchuster/FeverSymmetric/fa25d17e73ea0694edc78133ec654b9f32f6db73/"
        "symmetric_v0.2/fever_symmetric_test.jsonl",
        "b2ff560615bd3337c858bc5b09256d04f39aaa034aaae2351bb2d6345c110f83",
    ),
    "climate-fever/climate-fever.jsonl": Source(
        f"{_GITHUB}tdiggelm/climate-fever-dataset/03de61617b10a5c1935f8e08bb0e8ac1ee775356/"
        "dataset/climate-fever.jsonl",
        "8a4b9032d861be482ffb49dddfd283ffa6089e654f1e968040011882c5eb6e0b",
    ),
    "figer/exp.label": Source(
        f"{_GITHUB}xiaoling/figer/ab0fa64676ed7d21035884dce34d07b8824a573d/aaai/exp.label",
        "802c027ebc7deade86b46f72f141cc1d429d16cbb26d187e7e447499d1df54a6",
    ),
    "figer/typed_names_dev.tsv": Source(
        f"{_GITHUB}{_TEXTENT}dev.tsv",
        "63cd98211b9670bb4bb97b51b95c9c4fae31b69013e708c94a7b2760bdcd948d",
    ),
    "figer/typed_names_test.tsv": Source(
        f"{_GITHUB}{_TEXTENT}test.tsv",
        "f295aa41d0812f0b5d6e9b48679a983de9ea2ec967deb869fb67331e137eeb8f",
    ),
    "figer/fner_dev.json": Source(
        f"{_GITHUB}abhipec/HAnDS/ff9658d4226c78b96c02ccf3b91b7d2699f0e4cf/"
        "datasets/1k-WFB-g/fner_dev.json",
        "6ccd759ab6283fc8f9f2ec8b18213cc3d3aef9a78561d6158a1eeb6527943c08",
    ),
    "dimsum/dimsum16.train": Source(
        f"{_GITHUB}{_DIMSUM}dimsum16.train",
        "02b6cb8144b520705e196abd63133a3cf0723590ff2c2a2833d4e0b5134628a2",
    ),
    "dimsum/dimsum16.test": Source(
        f"{_GITHUB}{_DIMSUM}dimsum16.test",
        "792b3ba3a86d1f581aa273712ecff185001a17b18f2cbc1cf8c5c5be06c3127b",
    ),
}


def data_folder(data: Path, name: str) -> Path:
    """As with FEVER and FNC-1, a sample is preferred, and is not held to the checksums."""
    sample = data / f"{name}-sample"
    return sample if sample.is_dir() else data / name


def data_file(data: Path, name: str) -> Path:
    """`name` is a key of SOURCES. The official file is downloaded if it is missing."""
    folder, file = name.split("/")
    path = data_folder(data, folder) / file
    return fetch(SOURCES[name], path) if path == data / name else path
