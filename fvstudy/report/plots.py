"""Dev scores, in the shape that the plots of dvc.yaml read."""

from pathlib import Path

from fvstudy.report.results import Results
from fvstudy.storage import replacing


def save_dev_scores(results: Results, folder: Path) -> None:
    """A row for each system but the ablations, as the mean over seeds."""
    rows = results.rows[~results.rows["system"].str.contains("/")]
    own_dev = rows[(rows["eval"] == "dev") | (rows["eval"] == rows["train"] + "-dev")]
    evidence, transfer = (own_dev[own_dev["study"] == half] for half in ("evidence", "transfer"))
    transfer = transfer.assign(system=transfer["system"] + " from " + transfer["train"])
    halves = {
        "evidence": (evidence, ["label_accuracy", "f1", "exact"]),
        "transfer": (transfer, ["macro_f1"]),
    }
    with replacing(folder) as draft:
        draft.mkdir()
        for half, (own, metrics) in halves.items():
            means = own.pivot_table("value", "system", "metric").reindex(columns=metrics)
            means = means.dropna(how="all")
            means.round(4).to_csv(draft / f"{half}.csv", lineterminator="\n")
