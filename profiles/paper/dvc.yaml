# A copy of ../../dvc.yaml. Edit that one: `fvstudy run` renews this.
# One pipeline for every profile: profiles/*/dvc.yaml are its copies, and paths without ${root}
# are inside the profile's folder. A stage depends on its notebook, the modules that the notebook
# imports and its own sections of params.yaml; tests/test_layout.py holds these lists to that.
# Outputs with `cache: false` are kept in git.
stages:
  check:
    cmd: fvstudy check
    deps:
      - params.yaml
    outs:
      - work/settings-checked

  data:
    cmd: fvstudy stage ${root}/notebooks/01_data.ipynb work/notebooks/01_data.ipynb
    params: [data]
    deps:
      - work/settings-checked
      - ${data.folder}
      - ${root}/notebooks/01_data.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/download.py
      - ${root}/fvstudy/data/fever.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/fnc.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/data/settings.py
      - ${root}/fvstudy/data/sources.py
      - ${root}/fvstudy/own/labelled.py
    outs:
      - work/data/fever
      - work/data/fnc
      - work/notebooks/01_data.ipynb

  index:
    cmd: fvstudy stage ${root}/notebooks/02_index.ipynb work/notebooks/02_index.ipynb
    params: [data]
    deps:
      - ${data.folder}
      - work/data/fever
      - ${root}/notebooks/02_index.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/corpus.py
      - ${root}/fvstudy/data/fever.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/prose.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/data/sentences.py
      - ${root}/fvstudy/data/settings.py
      - ${root}/fvstudy/data/wikipedia.py
      - ${root}/fvstudy/evidence/index.py
    outs:
      - work/index
      - work/notebooks/02_index.ipynb

  retrieve:
    cmd: fvstudy stage ${root}/notebooks/03_retrieve.ipynb work/notebooks/03_retrieve.ipynb
    params: [retrieve]
    deps:
      - work/data/fever
      - work/index
      - ${root}/notebooks/03_retrieve.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/sampling.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/corpus.py
      - ${root}/fvstudy/data/fever.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/prose.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/data/sentences.py
      - ${root}/fvstudy/data/wikipedia.py
      - ${root}/fvstudy/evidence/cases.py
      - ${root}/fvstudy/evidence/index.py
      - ${root}/fvstudy/evidence/retrieval.py
      - ${root}/fvstudy/evidence/settings.py
    outs:
      - work/cases
      - work/notebooks/03_retrieve.ipynb

  finetune:
    cmd: fvstudy stage ${root}/notebooks/04_finetune.ipynb work/notebooks/04_finetune.ipynb
    params: [runtime, finetune]
    deps:
      - work/cases/finetune.parquet
      - work/cases/dev.parquet
      - ${root}/notebooks/04_finetune.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/runtime.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/fever.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/evidence/cases.py
      - ${root}/fvstudy/evidence/encoder.py
      - ${root}/fvstudy/evidence/settings.py
      - ${root}/fvstudy/learning/checkpoint.py
      - ${root}/fvstudy/learning/classifier.py
      - ${root}/fvstudy/learning/finetuning.py
      - ${root}/fvstudy/learning/int8.py
      - ${root}/fvstudy/learning/pretrained.py
      - ${root}/fvstudy/learning/processes.py
    outs:
      - work/encoder
      - work/notebooks/04_finetune.ipynb
      - runs/finetune:
          cache: false

  encode:
    foreach: [train, dev, test, multi]
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/05_encode.ipynb work/notebooks/05_encode@${item}.ipynb
        split=${item}
      params: [runtime]
      deps:
        - work/encoder
        - work/cases/${item}.parquet
        - ${root}/notebooks/05_encode.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/evidence/cases.py
        - ${root}/fvstudy/evidence/encoder.py
        - ${root}/fvstudy/evidence/encoding.py
        - ${root}/fvstudy/evidence/settings.py
        - ${root}/fvstudy/evidence/vectors.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/classifier.py
        - ${root}/fvstudy/learning/finetuning.py
        - ${root}/fvstudy/learning/int8.py
        - ${root}/fvstudy/learning/pretrained.py
        - ${root}/fvstudy/learning/processes.py
      outs:
        - work/vectors/${item}
        - work/notebooks/05_encode@${item}.ipynb

  baselines:
    cmd: fvstudy stage ${root}/notebooks/06_baselines.ipynb work/notebooks/06_baselines.ipynb
    params: [finetune]
    deps:
      - work/data/fever/train.parquet
      - work/index
      - work/cases/dev.parquet
      - work/cases/test.parquet
      - work/cases/multi.parquet
      - work/vectors/dev
      - work/vectors/test
      - work/vectors/multi
      - ${root}/notebooks/06_baselines.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/corpus.py
      - ${root}/fvstudy/data/fever.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/prose.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/data/sentences.py
      - ${root}/fvstudy/data/wikipedia.py
      - ${root}/fvstudy/evidence/baselines.py
      - ${root}/fvstudy/evidence/cases.py
      - ${root}/fvstudy/evidence/claim_only.py
      - ${root}/fvstudy/evidence/hops.py
      - ${root}/fvstudy/evidence/index.py
      - ${root}/fvstudy/evidence/retrieval.py
      - ${root}/fvstudy/evidence/settings.py
      - ${root}/fvstudy/evidence/thresholds.py
      - ${root}/fvstudy/evidence/vectors.py
      - ${root}/fvstudy/scoring/fever.py
      - ${root}/fvstudy/scoring/join.py
    outs:
      - work/notebooks/06_baselines.ipynb
      - runs/baselines:
          cache: false

  agent:
    matrix:
      agent: ${grid.agents}
      seed: ${grid.agent_seeds}
    cmd: >-
      fvstudy stage ${root}/notebooks/07_agent.ipynb work/notebooks/07_agent@${item.agent}-${item.seed}.ipynb
      agent=${item.agent} seed=${item.seed}
    params: [runtime, agent]
    deps:
      - work/cases/train.parquet
      - work/cases/dev.parquet
      - work/cases/test.parquet
      - work/cases/multi.parquet
      - work/vectors/train
      - work/vectors/dev
      - work/vectors/test
      - work/vectors/multi
      - ${root}/notebooks/07_agent.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/runtime.py
      - ${root}/fvstudy/sampling.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/evidence/cases.py
      - ${root}/fvstudy/evidence/environment.py
      - ${root}/fvstudy/evidence/network.py
      - ${root}/fvstudy/evidence/policy.py
      - ${root}/fvstudy/evidence/postprocessing.py
      - ${root}/fvstudy/evidence/replay.py
      - ${root}/fvstudy/evidence/settings.py
      - ${root}/fvstudy/evidence/thresholds.py
      - ${root}/fvstudy/evidence/traces.py
      - ${root}/fvstudy/evidence/training.py
      - ${root}/fvstudy/evidence/vectors.py
      - ${root}/fvstudy/learning/checkpoint.py
      - ${root}/fvstudy/scoring/fever.py
      - ${root}/fvstudy/scoring/join.py
    outs:
      - work/agent/${item.agent}-${item.seed}
      - work/notebooks/07_agent@${item.agent}-${item.seed}.ipynb
      - runs/agent/${item.agent}-${item.seed}:
          cache: false

  beam:
    cmd: fvstudy stage ${root}/notebooks/08_beam.ipynb work/notebooks/08_beam.ipynb
    params: [runtime, agent, beam]
    deps:
      - work/cases/train.parquet
      - work/cases/dev.parquet
      - work/cases/test.parquet
      - work/cases/multi.parquet
      - work/vectors/train
      - work/vectors/dev
      - work/vectors/test
      - work/vectors/multi
      - ${root}/notebooks/08_beam.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/runtime.py
      - ${root}/fvstudy/sampling.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/evidence/beam.py
      - ${root}/fvstudy/evidence/cases.py
      - ${root}/fvstudy/evidence/environment.py
      - ${root}/fvstudy/evidence/network.py
      - ${root}/fvstudy/evidence/policy.py
      - ${root}/fvstudy/evidence/postprocessing.py
      - ${root}/fvstudy/evidence/settings.py
      - ${root}/fvstudy/evidence/thresholds.py
      - ${root}/fvstudy/evidence/vectors.py
      - ${root}/fvstudy/learning/checkpoint.py
      - ${root}/fvstudy/learning/epochs.py
      - ${root}/fvstudy/scoring/fever.py
      - ${root}/fvstudy/scoring/join.py
    outs:
      - work/notebooks/08_beam.ipynb
      - runs/beam:
          cache: false

  selector:
    foreach: ${grid.verifiers}
    do:
      cmd: fvstudy stage ${root}/notebooks/11_selector.ipynb work/notebooks/11_selector.ipynb
      params: [runtime, selector]
      deps:
        - work/index
        - work/cases/precise.parquet
        - work/cases/dev.parquet
        - ${root}/notebooks/11_selector.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runs.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/sampling.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/corpus.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/prose.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/data/sentences.py
        - ${root}/fvstudy/data/wikipedia.py
        - ${root}/fvstudy/evidence/cases.py
        - ${root}/fvstudy/evidence/hops.py
        - ${root}/fvstudy/evidence/index.py
        - ${root}/fvstudy/evidence/retrieval.py
        - ${root}/fvstudy/evidence/settings.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/classifier.py
        - ${root}/fvstudy/learning/finetuning.py
        - ${root}/fvstudy/learning/int8.py
        - ${root}/fvstudy/learning/pretrained.py
        - ${root}/fvstudy/learning/processes.py
        - ${root}/fvstudy/precise/selector.py
        - ${root}/fvstudy/precise/settings.py
        - ${root}/fvstudy/precise/steps.py
      outs:
        - work/selector
        - work/notebooks/11_selector.ipynb
        - runs/selector:
            cache: false

  reader:
    foreach: ${grid.verifiers}
    do:
      cmd: fvstudy stage ${root}/notebooks/12_reader.ipynb work/notebooks/12_reader.ipynb
      params: [runtime, reader]
      deps:
        - work/index
        - work/cases/precise.parquet
        - work/cases/dev.parquet
        - work/selector
        - ${root}/notebooks/12_reader.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runs.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/sampling.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/corpus.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/prose.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/data/sentences.py
        - ${root}/fvstudy/data/wikipedia.py
        - ${root}/fvstudy/evidence/cases.py
        - ${root}/fvstudy/evidence/encoder.py
        - ${root}/fvstudy/evidence/hops.py
        - ${root}/fvstudy/evidence/index.py
        - ${root}/fvstudy/evidence/retrieval.py
        - ${root}/fvstudy/evidence/settings.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/classifier.py
        - ${root}/fvstudy/learning/finetuning.py
        - ${root}/fvstudy/learning/freezing.py
        - ${root}/fvstudy/learning/int8.py
        - ${root}/fvstudy/learning/pretrained.py
        - ${root}/fvstudy/learning/processes.py
        - ${root}/fvstudy/precise/examples.py
        - ${root}/fvstudy/precise/reader.py
        - ${root}/fvstudy/precise/selector.py
        - ${root}/fvstudy/precise/settings.py
        - ${root}/fvstudy/precise/steps.py
      outs:
        - work/reader
        - work/notebooks/12_reader.ipynb
        - runs/reader:
            cache: false

  read:
    matrix:
      system: ${grid.verifiers}
      split: [policy, dev, test, multi]
    cmd: >-
      fvstudy stage ${root}/notebooks/13_read.ipynb work/notebooks/13_read@${item.split}.ipynb
      split=${item.split}
    params: [runtime, tree]
    deps:
      - work/index
      - work/cases/${item.split}.parquet
      - work/selector
      - work/reader
      - ${root}/notebooks/13_read.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runtime.py
      - ${root}/fvstudy/sampling.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/corpus.py
      - ${root}/fvstudy/data/fever.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/prose.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/data/sentences.py
      - ${root}/fvstudy/data/wikipedia.py
      - ${root}/fvstudy/evidence/cases.py
      - ${root}/fvstudy/evidence/encoder.py
      - ${root}/fvstudy/evidence/hops.py
      - ${root}/fvstudy/evidence/index.py
      - ${root}/fvstudy/evidence/retrieval.py
      - ${root}/fvstudy/evidence/settings.py
      - ${root}/fvstudy/learning/checkpoint.py
      - ${root}/fvstudy/learning/classifier.py
      - ${root}/fvstudy/learning/finetuning.py
      - ${root}/fvstudy/learning/freezing.py
      - ${root}/fvstudy/learning/int8.py
      - ${root}/fvstudy/learning/pretrained.py
      - ${root}/fvstudy/learning/processes.py
      - ${root}/fvstudy/precise/reader.py
      - ${root}/fvstudy/precise/reading.py
      - ${root}/fvstudy/precise/selector.py
      - ${root}/fvstudy/precise/settings.py
      - ${root}/fvstudy/precise/steps.py
      - ${root}/fvstudy/precise/tree.py
    outs:
      - work/trees/${item.split}.parquet
      - work/notebooks/13_read@${item.split}.ipynb

  verifier:
    foreach: ${grid.verifiers}
    do:
      cmd: fvstudy stage ${root}/notebooks/14_policy.ipynb work/notebooks/14_policy.ipynb
      params: [retrieve, tree, policy]
      deps:
        - work/trees/policy.parquet
        - work/trees/dev.parquet
        - work/selector
        - work/reader
        - ${root}/notebooks/14_policy.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runs.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/sampling.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/claims.py
        - ${root}/fvstudy/data/corpus.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/given.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/prose.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/data/sentences.py
        - ${root}/fvstudy/data/wikipedia.py
        - ${root}/fvstudy/evidence/cases.py
        - ${root}/fvstudy/evidence/encoder.py
        - ${root}/fvstudy/evidence/hops.py
        - ${root}/fvstudy/evidence/index.py
        - ${root}/fvstudy/evidence/retrieval.py
        - ${root}/fvstudy/evidence/settings.py
        - ${root}/fvstudy/evidence/thresholds.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/classifier.py
        - ${root}/fvstudy/learning/epochs.py
        - ${root}/fvstudy/learning/finetuning.py
        - ${root}/fvstudy/learning/freezing.py
        - ${root}/fvstudy/learning/int8.py
        - ${root}/fvstudy/learning/pretrained.py
        - ${root}/fvstudy/learning/processes.py
        - ${root}/fvstudy/learning/stored.py
        - ${root}/fvstudy/precise/ablations.py
        - ${root}/fvstudy/precise/features.py
        - ${root}/fvstudy/precise/policy.py
        - ${root}/fvstudy/precise/reader.py
        - ${root}/fvstudy/precise/reading.py
        - ${root}/fvstudy/precise/selector.py
        - ${root}/fvstudy/precise/settings.py
        - ${root}/fvstudy/precise/steps.py
        - ${root}/fvstudy/precise/training.py
        - ${root}/fvstudy/precise/tree.py
        - ${root}/fvstudy/precise/verifier.py
        - ${root}/fvstudy/scoring/fever.py
        - ${root}/fvstudy/scoring/join.py
      outs:
        - work/policy
        - ${root}/models/${profile}/verifier
        - work/notebooks/14_policy.ipynb
        - runs/policy:
            cache: false

  precise:
    foreach: ${grid.verifiers}
    do:
      cmd: fvstudy stage ${root}/notebooks/15_precise.ipynb work/notebooks/15_precise.ipynb
      params: [tree, policy.seeds]
      deps:
        - work/index
        - work/cases/dev.parquet
        - work/cases/test.parquet
        - work/cases/multi.parquet
        - work/trees/dev.parquet
        - work/trees/test.parquet
        - work/trees/multi.parquet
        - work/policy
        - ${root}/notebooks/15_precise.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runs.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/corpus.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/prose.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/data/sentences.py
        - ${root}/fvstudy/data/wikipedia.py
        - ${root}/fvstudy/evidence/cases.py
        - ${root}/fvstudy/evidence/hops.py
        - ${root}/fvstudy/evidence/index.py
        - ${root}/fvstudy/evidence/retrieval.py
        - ${root}/fvstudy/evidence/settings.py
        - ${root}/fvstudy/evidence/thresholds.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/epochs.py
        - ${root}/fvstudy/precise/ablations.py
        - ${root}/fvstudy/precise/features.py
        - ${root}/fvstudy/precise/losses.py
        - ${root}/fvstudy/precise/policy.py
        - ${root}/fvstudy/precise/settings.py
        - ${root}/fvstudy/precise/steps.py
        - ${root}/fvstudy/precise/training.py
        - ${root}/fvstudy/precise/tree.py
      outs:
        - work/notebooks/15_precise.ipynb
        - runs/precise:
            cache: false

  own_claims:
    foreach: ${own.claims}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/16_own_claims.ipynb work/notebooks/16_own_claims@${key}.ipynb
        name=${key}
      params: [runtime, "own.claims.${key}"]
      deps:
        - ${item.path}
        - ${item.corpus}
        - ${root}/models/${profile}/verifier
        - runs/policy
        - ${root}/notebooks/16_own_claims.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runs.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/sampling.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/claims.py
        - ${root}/fvstudy/data/corpus.py
        - ${root}/fvstudy/data/download.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/given.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/prose.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/data/sentences.py
        - ${root}/fvstudy/data/settings.py
        - ${root}/fvstudy/data/sources.py
        - ${root}/fvstudy/data/wikipedia.py
        - ${root}/fvstudy/evidence/cases.py
        - ${root}/fvstudy/evidence/encoder.py
        - ${root}/fvstudy/evidence/hops.py
        - ${root}/fvstudy/evidence/index.py
        - ${root}/fvstudy/evidence/retrieval.py
        - ${root}/fvstudy/evidence/settings.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/classifier.py
        - ${root}/fvstudy/learning/finetuning.py
        - ${root}/fvstudy/learning/freezing.py
        - ${root}/fvstudy/learning/int8.py
        - ${root}/fvstudy/learning/pretrained.py
        - ${root}/fvstudy/learning/processes.py
        - ${root}/fvstudy/learning/stored.py
        - ${root}/fvstudy/own/labelled.py
        - ${root}/fvstudy/own/settings.py
        - ${root}/fvstudy/precise/features.py
        - ${root}/fvstudy/precise/policy.py
        - ${root}/fvstudy/precise/reader.py
        - ${root}/fvstudy/precise/reading.py
        - ${root}/fvstudy/precise/selector.py
        - ${root}/fvstudy/precise/settings.py
        - ${root}/fvstudy/precise/steps.py
        - ${root}/fvstudy/precise/tree.py
        - ${root}/fvstudy/precise/verifier.py
        - ${root}/fvstudy/transfer/labels.py
      outs:
        - work/notebooks/16_own_claims@${key}.ipynb
        - runs/own/${key}:
            cache: false

  own_pairs:
    foreach: ${own.pairs}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/20_own_pairs.ipynb work/notebooks/20_own_pairs@${key}.ipynb
        name=${key}
      params: [pairs.seed, "own.pairs.${key}"]
      deps:
        - work/settings-checked
        - ${item.path}
        - ${root}/notebooks/20_own_pairs.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/download.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/data/settings.py
        - ${root}/fvstudy/data/sources.py
        - ${root}/fvstudy/own/labelled.py
        - ${root}/fvstudy/own/settings.py
        - ${root}/fvstudy/own/splits.py
        - ${root}/fvstudy/transfer/figer.py
        - ${root}/fvstudy/transfer/fnc_pairs.py
        - ${root}/fvstudy/transfer/labels.py
        - ${root}/fvstudy/transfer/sets.py
        - ${root}/fvstudy/transfer/settings.py
        - ${root}/fvstudy/transfer/tags.py
      outs:
        - work/data/own/${key}
        - work/notebooks/20_own_pairs@${key}.ipynb

  pairs:
    cmd: fvstudy stage ${root}/notebooks/21_pairs.ipynb work/notebooks/21_pairs.ipynb
    params: [data, pairs, own.pairs]
    deps:
      - ${data.folder}
      - work/data
      - work/index
      - ${root}/notebooks/21_pairs.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/sampling.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/corpus.py
      - ${root}/fvstudy/data/download.py
      - ${root}/fvstudy/data/fever.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/given.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/pairs.py
      - ${root}/fvstudy/data/prose.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/data/sentences.py
      - ${root}/fvstudy/data/settings.py
      - ${root}/fvstudy/data/transfer_sources.py
      - ${root}/fvstudy/data/wikipedia.py
      - ${root}/fvstudy/evidence/cases.py
      - ${root}/fvstudy/evidence/index.py
      - ${root}/fvstudy/evidence/retrieval.py
      - ${root}/fvstudy/evidence/settings.py
      - ${root}/fvstudy/own/settings.py
      - ${root}/fvstudy/own/splits.py
      - ${root}/fvstudy/transfer/fever_pairs.py
      - ${root}/fvstudy/transfer/figer.py
      - ${root}/fvstudy/transfer/fnc_pairs.py
      - ${root}/fvstudy/transfer/labels.py
      - ${root}/fvstudy/transfer/sets.py
      - ${root}/fvstudy/transfer/settings.py
      - ${root}/fvstudy/transfer/tags.py
    outs:
      - work/pairs/plain
      - work/pairs/whole
      - work/pairs/origins.json
      - work/notebooks/21_pairs.ipynb
      - runs/majority:
          cache: false

  entities:
    cmd: fvstudy stage ${root}/notebooks/22_entities.ipynb work/notebooks/22_entities.ipynb
    params: [runtime, data, mask, probe]
    deps:
      - ${data.folder}
      - ${root}/fvstudy/data/sample/fnc-sample
      - work/pairs/plain
      - ${root}/notebooks/22_entities.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/runtime.py
      - ${root}/fvstudy/sampling.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/download.py
      - ${root}/fvstudy/data/fever.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/fnc.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/data/settings.py
      - ${root}/fvstudy/data/transfer_sources.py
      - ${root}/fvstudy/learning/int8.py
      - ${root}/fvstudy/learning/pretrained.py
      - ${root}/fvstudy/transfer/agreement.py
      - ${root}/fvstudy/transfer/casing.py
      - ${root}/fvstudy/transfer/entities.py
      - ${root}/fvstudy/transfer/figer.py
      - ${root}/fvstudy/transfer/labels.py
      - ${root}/fvstudy/transfer/measures.py
      - ${root}/fvstudy/transfer/numeric.py
      - ${root}/fvstudy/transfer/renaming.py
      - ${root}/fvstudy/transfer/sets.py
      - ${root}/fvstudy/transfer/settings.py
      - ${root}/fvstudy/transfer/tags.py
    outs:
      - work/entities.parquet
      - work/pairs/probes
      - ${root}/models/${profile}/taggers/oa-ner
      - work/notebooks/22_entities.ipynb
      - runs/taggers/oa-ner:
          cache: false

  supersenses:
    cmd: fvstudy stage ${root}/notebooks/23_supersenses.ipynb work/notebooks/23_supersenses.ipynb
    params: [runtime, data, supersenses]
    deps:
      - work/settings-checked
      - ${data.folder}
      - ${root}/notebooks/23_supersenses.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/runtime.py
      - ${root}/fvstudy/sampling.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/download.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/data/sentences.py
      - ${root}/fvstudy/data/settings.py
      - ${root}/fvstudy/data/tagged.py
      - ${root}/fvstudy/data/transfer_sources.py
      - ${root}/fvstudy/learning/checkpoint.py
      - ${root}/fvstudy/learning/finetuning.py
      - ${root}/fvstudy/learning/int8.py
      - ${root}/fvstudy/learning/pretrained.py
      - ${root}/fvstudy/learning/processes.py
      - ${root}/fvstudy/transfer/figer.py
      - ${root}/fvstudy/transfer/measures.py
      - ${root}/fvstudy/transfer/settings.py
      - ${root}/fvstudy/transfer/supersenses.py
      - ${root}/fvstudy/transfer/tags.py
    outs:
      - ${root}/models/${profile}/taggers/oa-ner+ss
      - work/notebooks/23_supersenses.ipynb
      - runs/taggers/oa-ner+ss:
          cache: false

  typer:
    cmd: fvstudy stage ${root}/notebooks/24_typer.ipynb work/notebooks/24_typer.ipynb
    params: [runtime, data, mask, typer]
    deps:
      - work/settings-checked
      - ${data.folder}
      - ${root}/notebooks/24_typer.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/runtime.py
      - ${root}/fvstudy/sampling.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/download.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/data/settings.py
      - ${root}/fvstudy/data/tagged.py
      - ${root}/fvstudy/data/transfer_sources.py
      - ${root}/fvstudy/learning/checkpoint.py
      - ${root}/fvstudy/learning/embedder.py
      - ${root}/fvstudy/learning/epochs.py
      - ${root}/fvstudy/learning/int8.py
      - ${root}/fvstudy/learning/pretrained.py
      - ${root}/fvstudy/transfer/casing.py
      - ${root}/fvstudy/transfer/entities.py
      - ${root}/fvstudy/transfer/figer.py
      - ${root}/fvstudy/transfer/measures.py
      - ${root}/fvstudy/transfer/numeric.py
      - ${root}/fvstudy/transfer/settings.py
      - ${root}/fvstudy/transfer/tags.py
      - ${root}/fvstudy/transfer/typer.py
      - ${root}/fvstudy/transfer/typer_training.py
    outs:
      - ${root}/models/${profile}/taggers/figer
      - work/notebooks/24_typer.ipynb
      - runs/taggers/figer:
          cache: false

  mask:
    foreach: ${grid.schemes}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/25_mask.ipynb work/notebooks/25_mask@${item}.ipynb
        scheme=${item}
      params: [runtime]
      deps:
        - work/pairs/plain
        - work/pairs/probes
        - work/entities.parquet
        - ${root}/models/${profile}/taggers/${item}
        - ${root}/notebooks/25_mask.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/sampling.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/data/sentences.py
        - ${root}/fvstudy/data/tagged.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/embedder.py
        - ${root}/fvstudy/learning/finetuning.py
        - ${root}/fvstudy/learning/int8.py
        - ${root}/fvstudy/learning/pretrained.py
        - ${root}/fvstudy/learning/processes.py
        - ${root}/fvstudy/transfer/casing.py
        - ${root}/fvstudy/transfer/entities.py
        - ${root}/fvstudy/transfer/figer.py
        - ${root}/fvstudy/transfer/labels.py
        - ${root}/fvstudy/transfer/masking.py
        - ${root}/fvstudy/transfer/numeric.py
        - ${root}/fvstudy/transfer/schemes.py
        - ${root}/fvstudy/transfer/sets.py
        - ${root}/fvstudy/transfer/settings.py
        - ${root}/fvstudy/transfer/supersenses.py
        - ${root}/fvstudy/transfer/tags.py
        - ${root}/fvstudy/transfer/typer.py
      outs:
        - work/pairs/${item}
        - work/notebooks/25_mask@${item}.ipynb

  # It does not track classifier.supervised_weight, which is set from its result.
  sweep:
    matrix:
      source: ${grid.sweep_sources}
      weight: ${grid.sweep_weights}
    cmd: >-
      fvstudy stage ${root}/notebooks/26_sweep.ipynb work/notebooks/26_sweep@${item.source}-${item.weight}.ipynb
      source=${item.source} weight=${item.weight}
    params: [runtime, sweep, classifier.model, classifier.max_tokens, classifier.examples,
      classifier.batch_size, classifier.learning_rate, classifier.warmup, classifier.weight_decay,
      classifier.dropout, classifier.evaluations]
    deps:
      - work/pairs/plain
      - work/pairs/${sweep.scheme}
      - ${root}/notebooks/26_sweep.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/runtime.py
      - ${root}/fvstudy/sampling.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/learning/checkpoint.py
      - ${root}/fvstudy/learning/classifier.py
      - ${root}/fvstudy/learning/finetuning.py
      - ${root}/fvstudy/learning/int8.py
      - ${root}/fvstudy/learning/pretrained.py
      - ${root}/fvstudy/learning/processes.py
      - ${root}/fvstudy/scoring/labels.py
      - ${root}/fvstudy/transfer/figer.py
      - ${root}/fvstudy/transfer/labels.py
      - ${root}/fvstudy/transfer/model.py
      - ${root}/fvstudy/transfer/sets.py
      - ${root}/fvstudy/transfer/settings.py
      - ${root}/fvstudy/transfer/tags.py
      - ${root}/fvstudy/transfer/training.py
    outs:
      - work/notebooks/26_sweep@${item.source}-${item.weight}.ipynb
      - runs/sweep/${item.source}-${item.weight}:
          cache: false

  classifier:
    foreach: ${grid.classifiers}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/27_classifier.ipynb work/notebooks/27_classifier@${key}.ipynb
        method=${item.method} text=${item.text} source=${item.source} seed=${item.seed}
      params: [runtime, classifier, own.pairs]
      deps:
        - work/pairs/plain/${item.source}-train.parquet
        - work/pairs/probes
        - work/pairs/${item.text}
        - work/entities.parquet
        - ${root}/notebooks/27_classifier.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runs.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/sampling.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/settings.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/classifier.py
        - ${root}/fvstudy/learning/finetuning.py
        - ${root}/fvstudy/learning/int8.py
        - ${root}/fvstudy/learning/pretrained.py
        - ${root}/fvstudy/learning/processes.py
        - ${root}/fvstudy/own/settings.py
        - ${root}/fvstudy/scoring/labels.py
        - ${root}/fvstudy/transfer/attention.py
        - ${root}/fvstudy/transfer/figer.py
        - ${root}/fvstudy/transfer/labels.py
        - ${root}/fvstudy/transfer/measures.py
        - ${root}/fvstudy/transfer/model.py
        - ${root}/fvstudy/transfer/sets.py
        - ${root}/fvstudy/transfer/settings.py
        - ${root}/fvstudy/transfer/tags.py
        - ${root}/fvstudy/transfer/training.py
      outs:
        - work/classifier/${key}
        - work/notebooks/27_classifier@${key}.ipynb
        - runs/classifier/${key}:
            cache: false

  rivals:
    cmd: fvstudy stage ${root}/notebooks/28_rivals.ipynb work/notebooks/28_rivals.ipynb
    params: [runtime, zero_shot, own.pairs]
    deps:
      - work/pairs/plain
      - ${root}/notebooks/28_rivals.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/runtime.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/settings.py
      - ${root}/fvstudy/evidence/claim_only.py
      - ${root}/fvstudy/learning/classifier.py
      - ${root}/fvstudy/learning/int8.py
      - ${root}/fvstudy/learning/pretrained.py
      - ${root}/fvstudy/learning/processes.py
      - ${root}/fvstudy/own/settings.py
      - ${root}/fvstudy/transfer/figer.py
      - ${root}/fvstudy/transfer/labels.py
      - ${root}/fvstudy/transfer/sets.py
      - ${root}/fvstudy/transfer/settings.py
      - ${root}/fvstudy/transfer/tags.py
      - ${root}/fvstudy/transfer/zero_shot.py
    outs:
      - work/notebooks/28_rivals.ipynb
      - runs/rivals:
          cache: false

  # The runs share one list of inputs. Only those from FEVER read work/selector, and only students
  # read the taggers.
  selected:
    foreach: ${grid.selected}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/31_selected.ipynb work/notebooks/31_selected@${item}.ipynb
        name=${item}
      params: [runtime, selector, relatedness, selected]
      deps:
        - work/pairs/whole
        - work/selector
        - ${root}/models/${profile}/taggers/oa-ner
        - ${root}/models/${profile}/taggers/${selected.scheme}
        - ${root}/notebooks/31_selected.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runs.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/sampling.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/corpus.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/prose.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/data/sentences.py
        - ${root}/fvstudy/data/tagged.py
        - ${root}/fvstudy/data/wikipedia.py
        - ${root}/fvstudy/evidence/cases.py
        - ${root}/fvstudy/evidence/hops.py
        - ${root}/fvstudy/evidence/index.py
        - ${root}/fvstudy/evidence/retrieval.py
        - ${root}/fvstudy/evidence/settings.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/classifier.py
        - ${root}/fvstudy/learning/embedder.py
        - ${root}/fvstudy/learning/finetuning.py
        - ${root}/fvstudy/learning/freezing.py
        - ${root}/fvstudy/learning/int8.py
        - ${root}/fvstudy/learning/pretrained.py
        - ${root}/fvstudy/learning/processes.py
        - ${root}/fvstudy/precise/selector.py
        - ${root}/fvstudy/precise/settings.py
        - ${root}/fvstudy/precise/steps.py
        - ${root}/fvstudy/scoring/labels.py
        - ${root}/fvstudy/selected/hearsay.py
        - ${root}/fvstudy/selected/model.py
        - ${root}/fvstudy/selected/passages.py
        - ${root}/fvstudy/selected/relatedness.py
        - ${root}/fvstudy/selected/settings.py
        - ${root}/fvstudy/selected/wording.py
        - ${root}/fvstudy/transfer/casing.py
        - ${root}/fvstudy/transfer/entities.py
        - ${root}/fvstudy/transfer/figer.py
        - ${root}/fvstudy/transfer/labels.py
        - ${root}/fvstudy/transfer/masking.py
        - ${root}/fvstudy/transfer/model.py
        - ${root}/fvstudy/transfer/numeric.py
        - ${root}/fvstudy/transfer/schemes.py
        - ${root}/fvstudy/transfer/settings.py
        - ${root}/fvstudy/transfer/supersenses.py
        - ${root}/fvstudy/transfer/tags.py
        - ${root}/fvstudy/transfer/training.py
        - ${root}/fvstudy/transfer/typer.py
      outs:
        - work/selected/${item}
        - work/notebooks/31_selected@${item}.ipynb
        - runs/selected/${item}:
            cache: false

  classify:
    foreach: ${grid.selected}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/32_classify.ipynb work/notebooks/32_classify@${item}.ipynb
        name=${item}
      params: [runtime, own.pairs]
      deps:
        - work/pairs/whole
        - work/pairs/plain
        - work/selected/${item}
        - ${root}/notebooks/32_classify.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runs.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/sampling.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/corpus.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/prose.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/data/sentences.py
        - ${root}/fvstudy/data/settings.py
        - ${root}/fvstudy/data/tagged.py
        - ${root}/fvstudy/data/wikipedia.py
        - ${root}/fvstudy/evidence/cases.py
        - ${root}/fvstudy/evidence/hops.py
        - ${root}/fvstudy/evidence/index.py
        - ${root}/fvstudy/evidence/retrieval.py
        - ${root}/fvstudy/evidence/settings.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/classifier.py
        - ${root}/fvstudy/learning/embedder.py
        - ${root}/fvstudy/learning/finetuning.py
        - ${root}/fvstudy/learning/freezing.py
        - ${root}/fvstudy/learning/int8.py
        - ${root}/fvstudy/learning/pretrained.py
        - ${root}/fvstudy/learning/processes.py
        - ${root}/fvstudy/own/settings.py
        - ${root}/fvstudy/precise/selector.py
        - ${root}/fvstudy/precise/settings.py
        - ${root}/fvstudy/precise/steps.py
        - ${root}/fvstudy/selected/ablations.py
        - ${root}/fvstudy/selected/hearsay.py
        - ${root}/fvstudy/selected/model.py
        - ${root}/fvstudy/selected/passages.py
        - ${root}/fvstudy/selected/relatedness.py
        - ${root}/fvstudy/selected/settings.py
        - ${root}/fvstudy/selected/wording.py
        - ${root}/fvstudy/transfer/casing.py
        - ${root}/fvstudy/transfer/entities.py
        - ${root}/fvstudy/transfer/figer.py
        - ${root}/fvstudy/transfer/labels.py
        - ${root}/fvstudy/transfer/masking.py
        - ${root}/fvstudy/transfer/model.py
        - ${root}/fvstudy/transfer/numeric.py
        - ${root}/fvstudy/transfer/schemes.py
        - ${root}/fvstudy/transfer/sets.py
        - ${root}/fvstudy/transfer/settings.py
        - ${root}/fvstudy/transfer/supersenses.py
        - ${root}/fvstudy/transfer/tags.py
        - ${root}/fvstudy/transfer/typer.py
      outs:
        - work/notebooks/32_classify@${item}.ipynb
        - runs/classify/${item}:
            cache: false

  keep:
    foreach: ${grid.kept}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/33_keep.ipynb work/notebooks/33_keep.ipynb
        name=${item}
      deps:
        - work/selected/${item}
        - ${root}/notebooks/33_keep.ipynb
        - ${root}/fvstudy/errors.py
        - ${root}/fvstudy/progress.py
        - ${root}/fvstudy/runtime.py
        - ${root}/fvstudy/sampling.py
        - ${root}/fvstudy/settings.py
        - ${root}/fvstudy/storage.py
        - ${root}/fvstudy/study.py
        - ${root}/fvstudy/data/corpus.py
        - ${root}/fvstudy/data/fever.py
        - ${root}/fvstudy/data/files.py
        - ${root}/fvstudy/data/given.py
        - ${root}/fvstudy/data/limits.py
        - ${root}/fvstudy/data/pairs.py
        - ${root}/fvstudy/data/prose.py
        - ${root}/fvstudy/data/records.py
        - ${root}/fvstudy/data/rows.py
        - ${root}/fvstudy/data/sentences.py
        - ${root}/fvstudy/data/tagged.py
        - ${root}/fvstudy/data/wikipedia.py
        - ${root}/fvstudy/evidence/cases.py
        - ${root}/fvstudy/evidence/hops.py
        - ${root}/fvstudy/evidence/index.py
        - ${root}/fvstudy/evidence/retrieval.py
        - ${root}/fvstudy/evidence/settings.py
        - ${root}/fvstudy/learning/checkpoint.py
        - ${root}/fvstudy/learning/classifier.py
        - ${root}/fvstudy/learning/embedder.py
        - ${root}/fvstudy/learning/finetuning.py
        - ${root}/fvstudy/learning/freezing.py
        - ${root}/fvstudy/learning/int8.py
        - ${root}/fvstudy/learning/pretrained.py
        - ${root}/fvstudy/learning/processes.py
        - ${root}/fvstudy/learning/stored.py
        - ${root}/fvstudy/precise/selector.py
        - ${root}/fvstudy/precise/settings.py
        - ${root}/fvstudy/precise/steps.py
        - ${root}/fvstudy/selected/classifier.py
        - ${root}/fvstudy/selected/hearsay.py
        - ${root}/fvstudy/selected/model.py
        - ${root}/fvstudy/selected/passages.py
        - ${root}/fvstudy/selected/relatedness.py
        - ${root}/fvstudy/selected/settings.py
        - ${root}/fvstudy/selected/wording.py
        - ${root}/fvstudy/transfer/casing.py
        - ${root}/fvstudy/transfer/entities.py
        - ${root}/fvstudy/transfer/figer.py
        - ${root}/fvstudy/transfer/labels.py
        - ${root}/fvstudy/transfer/masking.py
        - ${root}/fvstudy/transfer/model.py
        - ${root}/fvstudy/transfer/numeric.py
        - ${root}/fvstudy/transfer/schemes.py
        - ${root}/fvstudy/transfer/settings.py
        - ${root}/fvstudy/transfer/supersenses.py
        - ${root}/fvstudy/transfer/tags.py
        - ${root}/fvstudy/transfer/typer.py
      outs:
        - ${root}/models/${profile}/classifier
        - work/notebooks/33_keep.ipynb

  evaluate:
    cmd: fvstudy stage ${root}/notebooks/41_evaluate.ipynb work/notebooks/41_evaluate.ipynb
    params: [grid, policy.seeds, own]
    deps:
      - work/data/fever/origin.json
      - work/data/fnc/origin.json
      - work/index
      - work/cases
      - work/pairs/origins.json
      - work/pairs/plain
      - work/pairs/whole
      - runs
      - ${root}/notebooks/41_evaluate.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/grid.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/corpus.py
      - ${root}/fvstudy/data/fever.py
      - ${root}/fvstudy/data/files.py
      - ${root}/fvstudy/data/limits.py
      - ${root}/fvstudy/data/prose.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/rows.py
      - ${root}/fvstudy/data/sentences.py
      - ${root}/fvstudy/data/settings.py
      - ${root}/fvstudy/data/wikipedia.py
      - ${root}/fvstudy/evidence/cases.py
      - ${root}/fvstudy/evidence/index.py
      - ${root}/fvstudy/evidence/settings.py
      - ${root}/fvstudy/own/settings.py
      - ${root}/fvstudy/precise/settings.py
      - ${root}/fvstudy/report/cases.py
      - ${root}/fvstudy/report/evaluation.py
      - ${root}/fvstudy/report/findings.py
      - ${root}/fvstudy/report/intervals.py
      - ${root}/fvstudy/report/leads.py
      - ${root}/fvstudy/report/own.py
      - ${root}/fvstudy/report/results.py
      - ${root}/fvstudy/report/tables.py
      - ${root}/fvstudy/report/transfer_findings.py
      - ${root}/fvstudy/report/transfer_leads.py
      - ${root}/fvstudy/report/transfer_scores.py
      - ${root}/fvstudy/report/transfer_tables.py
      - ${root}/fvstudy/report/wording.py
      - ${root}/fvstudy/scoring/fever.py
      - ${root}/fvstudy/scoring/join.py
      - ${root}/fvstudy/scoring/labels.py
      - ${root}/fvstudy/scoring/significance.py
      - ${root}/fvstudy/selected/settings.py
      - ${root}/fvstudy/transfer/figer.py
      - ${root}/fvstudy/transfer/labels.py
      - ${root}/fvstudy/transfer/measures.py
      - ${root}/fvstudy/transfer/sets.py
      - ${root}/fvstudy/transfer/settings.py
      - ${root}/fvstudy/transfer/tags.py
    outs:
      - work/notebooks/41_evaluate.ipynb
      - ${root}/reports/${profile}/results.csv:
          cache: false
    metrics:
      - ${root}/reports/${profile}/metrics.json:
          cache: false

  report:
    cmd: fvstudy stage ${root}/notebooks/42_report.ipynb work/42_report.ipynb
    params: [grid, own, agent.margins, classifier.supervised_weight]
    deps:
      - ${root}/reports/${profile}/results.csv
      - work/cases
      - work/notebooks
      - runs
      - ${root}/fvstudy/report/page.html
      - ${root}/fvstudy/report/executed.html
      - ${root}/notebooks/42_report.ipynb
      - ${root}/fvstudy/errors.py
      - ${root}/fvstudy/grid.py
      - ${root}/fvstudy/progress.py
      - ${root}/fvstudy/runs.py
      - ${root}/fvstudy/runtime.py
      - ${root}/fvstudy/settings.py
      - ${root}/fvstudy/storage.py
      - ${root}/fvstudy/study.py
      - ${root}/fvstudy/data/records.py
      - ${root}/fvstudy/data/settings.py
      - ${root}/fvstudy/evidence/cases.py
      - ${root}/fvstudy/evidence/environment.py
      - ${root}/fvstudy/evidence/network.py
      - ${root}/fvstudy/evidence/policy.py
      - ${root}/fvstudy/evidence/postprocessing.py
      - ${root}/fvstudy/evidence/settings.py
      - ${root}/fvstudy/evidence/thresholds.py
      - ${root}/fvstudy/evidence/traces.py
      - ${root}/fvstudy/evidence/vectors.py
      - ${root}/fvstudy/learning/checkpoint.py
      - ${root}/fvstudy/own/settings.py
      - ${root}/fvstudy/report/evaluation.py
      - ${root}/fvstudy/report/figures.py
      - ${root}/fvstudy/report/findings.py
      - ${root}/fvstudy/report/latex.py
      - ${root}/fvstudy/report/leads.py
      - ${root}/fvstudy/report/own.py
      - ${root}/fvstudy/report/page.py
      - ${root}/fvstudy/report/plots.py
      - ${root}/fvstudy/report/results.py
      - ${root}/fvstudy/report/tables.py
      - ${root}/fvstudy/report/transfer_findings.py
      - ${root}/fvstudy/report/transfer_leads.py
      - ${root}/fvstudy/report/transfer_tables.py
      - ${root}/fvstudy/report/wording.py
      - ${root}/fvstudy/scoring/fever.py
      - ${root}/fvstudy/scoring/join.py
      - ${root}/fvstudy/scoring/labels.py
      - ${root}/fvstudy/scoring/significance.py
      - ${root}/fvstudy/selected/settings.py
      - ${root}/fvstudy/transfer/labels.py
      - ${root}/fvstudy/transfer/measures.py
      - ${root}/fvstudy/transfer/settings.py
    outs:
      - ${root}/reports/${profile}/notebooks
      - work/42_report.ipynb
      - ${root}/reports/${profile}/index.html:
          cache: false
      - ${root}/reports/${profile}/executed.html:
          cache: false
      - ${root}/reports/${profile}/figures:
          cache: false
      - ${root}/reports/${profile}/tables:
          cache: false
      - ${root}/reports/${profile}/plots:
          cache: false

# All on dev, which is the split to compare variations by.
plots:
  - evidence-f1:
      template: bar_horizontal
      title: Evidence F1 on dev
      x: f1
      y:
        ${root}/reports/${profile}/plots/evidence.csv: system
  - label-accuracy:
      template: bar_horizontal
      title: Label accuracy on dev
      x: label_accuracy
      y:
        ${root}/reports/${profile}/plots/evidence.csv: system
  - transfer-macro-f1:
      template: bar_horizontal
      title: Macro-F1 on the source's dev set
      x: macro_f1
      y:
        ${root}/reports/${profile}/plots/transfer.csv: system
  - encoder-curve:
      title: The encoder's accuracy on dev
      x: examples
      y:
        runs/finetune/curve.csv: dev_score
  - agent-curve:
      title: The first agent's FEVER score on dev
      x: updates
      y:
        runs/agent/${grid.agents[0]}-${grid.agent_seeds[0]}/curve.csv: dev_score
