"""Names the study's evaluation sets, for `fvstudy export` and `own.systems`."""

from collections.abc import Collection
from typing import Literal, NamedTuple

WHOLE_FNC = "fnc-all"  # the competition's test set, of which `fnc` is a sample


class EvaluationSet(NamedTuple):
    """A set of pairs or of claims that systems are scored on, and where the pipeline stores it."""

    study: Literal["transfer", "evidence", "own"]  # these two are columns of results.csv
    evaluation: str
    stage: str
    path: str  # under work/

    @property
    def has_pairs(self) -> bool:
        """Whether the set holds claim-evidence pairs, and not claims with candidates."""
        return self.study == "transfer"


def evaluation_sets(
    pair_sets: Collection[str],
    sources: Collection[str],
    claim_sets: Collection[str],
    own_claims: Collection[str],
) -> dict[str, EvaluationSet]:
    """Return the evaluation sets by name, given the names of a profile's data sets.

    A set of claims gets `-claims` after its name if a set of pairs has that name, as for SciFact.
    """
    files = {name: f"{name}-test" for name in pair_sets} | {WHOLE_FNC: WHOLE_FNC}
    files |= {f"{name}-dev": f"{name}-dev" for name in sources}
    sets = {
        name: EvaluationSet("transfer", name, "pairs", f"pairs/whole/{file}.parquet")
        for name, file in files.items()
    }
    of_claims = [
        EvaluationSet("evidence", split, "retrieve", f"cases/{split}.parquet")
        for split in ("test", "dev", "multi")
    ]
    of_claims += [
        EvaluationSet("evidence", evaluation, f"{stage}@{name}", f"claim_sets/{name}/{file}")
        for name in claim_sets
        for stage in ["construct" if name == "compound" else "claim_set"]
        for evaluation, file in ((name, "test.parquet"), (f"{name}-dev", "dev.parquet"))
    ]
    of_claims += [
        EvaluationSet("own", name, f"own_cases@{name}", f"claim_sets/own/{name}/test.parquet")
        for name in own_claims
    ]
    for one in of_claims:
        name = one.evaluation
        while name in sets:
            name += "-claims"
        sets[name] = one
    return sets
