"""`precise` for new claims."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from fvstudy.data.fever import nfc
from fvstudy.data.records import Claim
from fvstudy.errors import StudyError
from fvstudy.evidence.cases import Case
from fvstudy.evidence.index import PageIndex, open_corpus
from fvstudy.evidence.retrieval import retrieve
from fvstudy.evidence.settings import RetrieveSettings
from fvstudy.precise.policy import Answer, Policy
from fvstudy.precise.reader import Reader
from fvstudy.precise.reading import grow_trees
from fvstudy.precise.selector import Selector
from fvstudy.precise.settings import TreeSettings
from fvstudy.progress import progress
from fvstudy.runtime import Runtime
from fvstudy.settings import RuntimeSettings
from fvstudy.storage import MANIFEST, read_manifest, versioned_folder

KIND = "verifier"


def pack_verifier(
    folder: Path, work: Path, policy: Policy, retrieval: RetrieveSettings, tree: TreeSettings
) -> None:
    """One folder that stands alone, with the selector and the reader of `work`."""
    with versioned_folder(
        folder, KIND, retrieve=retrieval.model_dump(), tree=tree.model_dump()
    ) as draft:
        for part in ("selector", "reader"):
            shutil.copytree(work / part, draft / part)
        policy.save(draft / "policy")


class Verifier:
    """`model` is a run's models/<profile>/verifier. `precision` is auto, fp32 or bf16."""

    def __init__(self, model: str | Path, precision: str = "auto") -> None:
        folder = Path(model)
        if not (folder / MANIFEST).is_file():
            raise StudyError(
                f"{folder} holds no model; `make verifier` builds models/PROFILE/verifier"
            )
        manifest = read_manifest(folder, KIND)
        runtime = Runtime.choose(RuntimeSettings.model_validate({"precision": precision}))
        self._retrieval = RetrieveSettings(**manifest["retrieve"])
        self._tree = TreeSettings(**manifest["tree"])
        self._selector = Selector.load(folder / "selector", runtime)
        self._reader = Reader.load(folder / "reader", runtime)
        self._policy = Policy.load(folder / "policy")

    def verify(self, claims: Iterable[str | Claim], corpus: str | Path | PageIndex) -> list[Answer]:
        """An answer for each claim, in order. Plain sentences get the ids 1, 2, 3...

        `corpus` is pages in FEVER's format, which are indexed on each call, or a run's work/index.
        """
        if isinstance(claims, str):
            raise StudyError("verify takes a list of claims; put a single one in brackets")
        if not isinstance(corpus, PageIndex):
            with open_corpus(Path(corpus)) as index:
                return self.verify(claims, index)
        records = [
            claim if isinstance(claim, Claim) else Claim(str(number), nfc(claim))
            for number, claim in enumerate(claims, 1)
        ]
        cases = [
            Case(c, retrieve(c.text, corpus, self._retrieval))
            for c in progress(records, "retrieve")
        ]
        return self._policy.answer(
            grow_trees(cases, corpus, self._selector, self._reader, self._tree)
        )
