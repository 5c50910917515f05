"""`make benchmark`. It needs the profile's fine-tuned encoder."""

import sys

import pandas as pd
import torch
from cpuinfo import get_cpu_info

from fvstudy.benchmark.measure import encoding_speeds, training_speeds
from fvstudy.evidence.cases import Case
from fvstudy.evidence.encoder import draw_examples
from fvstudy.evidence.settings import FinetuneSettings
from fvstudy.pipeline.profiles import find_settings
from fvstudy.runtime import Runtime
from fvstudy.settings import RuntimeSettings
from fvstudy.storage import load_records, replacing
from fvstudy.study import Study

PAIRS, CLAIMS = 1000, 256


def main(profile: str) -> None:
    study = Study(find_settings(profile))
    runtime = Runtime.choose(study.settings(RuntimeSettings))
    dev = load_records(Case, study.work / "cases/dev.parquet")
    examples = draw_examples(dev, PAIRS, study.settings(FinetuneSettings).negative_share, seed=0)
    speeds = pd.DataFrame(
        [
            *encoding_speeds(study.work / "encoder", examples, runtime),
            *training_speeds(CLAIMS, runtime),
        ]
    )
    speeds["ratio"] = speeds["per_second"] / speeds.groupby("job")["per_second"].transform("first")
    speeds["processor"] = (
        torch.cuda.get_device_name()
        if runtime.device == "cuda"
        else f"{get_cpu_info()['brand_raw']}, {torch.get_num_threads()} threads"
    )
    with replacing(study.report / "benchmark.csv") as draft:
        speeds.round(4).to_csv(draft, index=False, lineterminator="\n")
    print(speeds.round(3).to_string(index=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
