"""Gives a name one of FIGER's types, from the name itself and from its sentence."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from fvstudy.data.tagged import TypedName
from fvstudy.learning.embedder import Embedder, copy_encoder
from fvstudy.runtime import Runtime, seed_torch
from fvstudy.storage import existing, read_manifest, versioned_folder
from fvstudy.transfer.figer import TYPES, short_name, with_parent
from fvstudy.transfer.settings import TyperSettings
from fvstudy.transfer.tags import NAME_TYPES, NUMERIC_TYPES, Mention, Mentions

KIND = "typer"
COARSE = ("", *NAME_TYPES.values())
CONTEXT_CHARACTERS = 400  # a long text is read in pieces, so that no name is past the cut
CUES = 2 * len(COARSE) + 3
NAME_WIDTH = 512
NAMES_AT_ONCE = 20_000  # bounds the memory that their vectors take
# FIGER's own /time covers what the rules find here; masking keeps the rules' finer names.
TIMES = ("DATE", "TIME")


class Features(NamedTuple):
    name: Tensor  # [names, width]: the name alone
    context: Tensor  # [names, width]: the name as read in its sentence
    cues: Tensor  # [names, CUES]: what the NER model made of it there, and its shape


class TypeNetwork(nn.Module):
    """A type's score is what titles taught about the name, corrected by what sentences taught."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.by_name = nn.Sequential(
            nn.Linear(width, NAME_WIDTH), nn.GELU(), nn.Linear(NAME_WIDTH, len(TYPES))
        )
        self.by_context = nn.Linear(2 * width + CUES, len(TYPES))
        self.trust = nn.Parameter(torch.tensor(0.5))
        # A type also gets its parent's correction, so the few sentences teach the whole branch.
        family = [[other in with_parent(kind) for kind in TYPES] for other in TYPES]
        self.family = torch.tensor(family, dtype=torch.float32)

    def name_scores(self, name: Tensor) -> Tensor:
        return self.by_name(name * name.shape[1] ** 0.5)

    def forward(self, features: Features) -> Tensor:
        prior = (self.name_scores(features.name).detach().softmax(1) + 1e-4).log()
        return self.trust * prior + self.by_context(torch.cat(features, 1)) @ self.family


def _coarse_type(name: TypedName, mentions: Sequence[Mention]) -> str:
    shared = {m.type: min(m.end, name.end) - max(m.start, name.start) for m in mentions
              if m.start < name.end and name.start < m.end}  # fmt: skip
    return max(shared, key=shared.__getitem__, default="")


def _cues(name: TypedName, mentions: Sequence[Mention]) -> list[bool]:
    """A person's one word is a surname, which says far less than a place's."""
    kind, is_word = _coarse_type(name, mentions), " " not in name.name
    coarse = [other == (kind if kind in COARSE else "") for other in COARSE]
    shape = is_word, name.name.isupper(), name.name[:1].islower()
    return [*coarse, *(own and is_word for own in coarse), *shape]


def _in_context(name: TypedName) -> tuple[str, int, int]:
    first = max(0, (name.start // CONTEXT_CHARACTERS * CONTEXT_CHARACTERS) - 50)
    text = name.text[first : first + CONTEXT_CHARACTERS + 150]
    return text, name.start - first, name.end - first


class Typer(NamedTuple):
    embedder: Embedder
    network: TypeNetwork
    settings: TyperSettings

    @classmethod
    def start(cls, settings: TyperSettings, runtime: Runtime) -> "Typer":
        embedder = Embedder(settings.model, 256, runtime)
        seed_torch(settings.seed)
        return cls(embedder, TypeNetwork(embedder.width), settings)

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "Typer":
        stored = read_manifest(folder, KIND)["settings"] | {"model": str(folder / "encoder")}
        typer = cls.start(TyperSettings(**stored), runtime)
        typer.network.load_state_dict(load_file(existing(folder / "network.safetensors")))
        return typer

    def save(self, folder: Path) -> None:
        with versioned_folder(folder, KIND, settings=self.settings.model_dump()) as draft:
            copy_encoder(self.embedder.name, draft / "encoder")
            save_file(self.network.state_dict(), draft / "network.safetensors")

    def features(self, names: Sequence[TypedName], entities: Mentions) -> Features:
        return Features(
            self.embedder.of_texts([name.name for name in names]),
            self.embedder.of_spans([_in_context(name) for name in names]),
            torch.tensor([_cues(name, entities[name.text]) for name in names]).float(),
        )

    @torch.no_grad()
    def types(self, names: Sequence[TypedName], entities: Mentions) -> list[str]:
        """The most specific type of each. `entities` are OA-NER's mentions in their texts."""
        parts = (names[at : at + NAMES_AT_ONCE] for at in range(0, len(names), NAMES_AT_ONCE))
        best = [c for part in parts for c in self.network(self.features(part, entities)).argmax(1)]
        return [
            "/time" if _coarse_type(name, entities[name.text]) in TIMES else TYPES[column]
            for name, column in zip(names, best, strict=True)
        ]

    @torch.no_grad()
    def types_by_name_alone(self, names: Sequence[TypedName]) -> list[str]:
        vectors = self.embedder.of_texts([name.name for name in names])
        return [TYPES[column] for column in self.network.name_scores(vectors).argmax(1)]

    def refine(self, entities: Mentions) -> dict[str, list[Mention]]:
        """The same mentions, with FIGER's types for the names."""
        names = [
            TypedName(text, start, end, frozenset())
            for text, mentions in entities.items()
            for start, end, kind in mentions
            if kind not in NUMERIC_TYPES
        ]
        fine = map(short_name, self.types(names, entities))
        return {
            text: [
                m._replace(type=m.type.lower() if m.type in NUMERIC_TYPES else next(fine))
                for m in mentions
            ]
            for text, mentions in entities.items()
        }
