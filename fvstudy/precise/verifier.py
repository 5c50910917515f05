"""`precise` for new claims."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fvstudy.data.claims import checked_claims
from fvstudy.data.records import Claim
from fvstudy.evidence.cases import Case
from fvstudy.evidence.index import PageIndex, open_corpus
from fvstudy.evidence.retrieval import is_about, retrieve
from fvstudy.evidence.settings import RetrieveSettings
from fvstudy.learning.stored import open_model
from fvstudy.precise.policy import Answer, Policy
from fvstudy.precise.reader import Reader
from fvstudy.precise.reading import grow_trees
from fvstudy.precise.selector import Selector
from fvstudy.precise.settings import TreeSettings
from fvstudy.progress import progress
from fvstudy.storage import read_manifest, versioned_folder

KIND = "verifier"
# These bound the cost of a very long claim or page.
READ_CHARACTERS = 4000  # more than an encoder's 512 tokens
MOST_CANDIDATES = 1000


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
        folder, runtime = open_model(model, KIND, precision)
        manifest = read_manifest(folder, KIND)
        self._retrieval = RetrieveSettings(**manifest["retrieve"])
        self._tree = TreeSettings(**manifest["tree"])
        self._selector = Selector.load(folder / "selector", runtime)
        self._reader = Reader.load(folder / "reader", runtime)
        self._policy = Policy.load(folder / "policy")

    def verify(
        self, claims: Iterable[str | Claim | Mapping[str, Any]], corpus: str | Path | PageIndex
    ) -> list[Answer]:
        """An answer for each claim, in order. Those without an id get 1, 2, 3...

        `claims` is texts, or rows with `claim`, such as a `datasets.Dataset`. `corpus` is an index
        from `index_corpus`, or any corpus, which is then indexed on each call.
        """
        records = checked_claims(claims)
        if not isinstance(corpus, PageIndex):
            with open_corpus(Path(corpus)) as index:
                return self.verify(records, index)
        cases = [self._case(claim, corpus) for claim in progress(records, "retrieve")]
        return self._policy.answer(
            grow_trees(cases, corpus, self._selector, self._reader, self._tree)
        )

    def _case(self, claim: Claim, index: PageIndex) -> Case:
        text = claim.text[:READ_CHARACTERS].replace("\xa0", " ")
        found = retrieve(text, index, self._retrieval)[:MOST_CANDIDATES]
        return Case(Claim(claim.id, text), found if is_about(text, found) else ())
