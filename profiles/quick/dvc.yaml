# A copy of ../../dvc.yaml. Edit that one: `fvstudy run` renews this.
# One pipeline for every profile: profiles/*/dvc.yaml are its copies, and paths without ${root} are
# inside the profile's folder. A stage depends on its own sections of params.yaml, and on a file in
# work/code/, in which `check` lists its notebook's code and the library code that this reaches.
# One such as work/code/14_dqn/T-A.txt leaves out the cells that are only for other systems.
# Every output persists, so DVC deletes none: a stage replaces them only if it succeeds.
stages:
  # A queued experiment runs in a copy that lacks what git ignores. Neither git nor DVC keeps this
  # stage's output or the first of `check`, so both run there, and put the missing links back.
  link:
    cmd: fvstudy link
    outs:
      - work/library-linked: {persist: true, cache: false}

  check:
    cmd: fvstudy check
    deps:
      - work/library-linked
      - params.yaml
      - ${root}/notebooks
      - ${root}/fvstudy
    outs:
      - work/settings-checked: {persist: true, cache: false}
      - work/code: &cached {persist: true}

  fetch:
    cmd: fvstudy fetch
    params: [data, public.sets]
    deps:
      - work/settings-checked
      - work/code/fetch.txt
      - ${root}/fvstudy/data/registry.txt
      - ${data.folder}
      - work/linked/data
    outs:
      - work/sources: *cached

  data:
    cmd: >-
      fvstudy stage ${root}/notebooks/01_data.ipynb work/notebooks/01_data.ipynb
    params: [data]
    deps:
      - work/code/01_data.txt
      - work/sources/fever.json
      - work/sources/fnc.json
    outs:
      - work/data/fever: *cached
      - work/data/fnc: *cached
      - work/notebooks/01_data.ipynb: *cached

  index:
    cmd: >-
      fvstudy stage ${root}/notebooks/02_index.ipynb work/notebooks/02_index.ipynb
    params: [data]
    deps:
      - work/code/02_index.txt
      - work/sources/fever.json
      - work/data/fever
    outs:
      - work/index: *cached
      - work/notebooks/02_index.ipynb: *cached

  retrieve:
    cmd: >-
      fvstudy stage ${root}/notebooks/03_retrieve.ipynb work/notebooks/03_retrieve.ipynb
    params: [retrieve, authors.claims]
    deps:
      - work/code/03_retrieve.txt
      - work/data/fever
      - work/index
    outs:
      - work/cases: *cached
      - work/notebooks/03_retrieve.ipynb: *cached
      - runs/gold/claims: &in-git {persist: true, cache: false}

  finetune:
    cmd: >-
      fvstudy stage ${root}/notebooks/11_finetune_encoder.ipynb work/notebooks/11_finetune_encoder.ipynb
    params: [runtime, finetune]
    deps:
      - work/code/11_finetune_encoder.txt
      - work/cases/finetune.parquet
      - work/cases/dev.parquet
    outs:
      - work/encoder: *cached
      - work/notebooks/11_finetune_encoder.ipynb: *cached
      - runs/finetune: *in-git

  encode:
    foreach: ${grid.encoded}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/12_encode.ipynb work/notebooks/12_encode@${item}.ipynb
        split=${item}
      params: [runtime]
      deps:
        - work/code/12_encode.txt
        - work/encoder
        - work/cases/${item}.parquet
      outs:
        - work/vectors/${item}: *cached
        - work/notebooks/12_encode@${item}.ipynb: *cached

  baselines:
    cmd: >-
      fvstudy stage ${root}/notebooks/13_evidence_baselines.ipynb work/notebooks/13_evidence_baselines.ipynb
    params: [finetune]
    deps:
      - work/code/13_evidence_baselines.txt
      - work/data/fever/train.parquet
      - work/index
      - work/cases/dev.parquet
      - work/cases/test.parquet
      - work/cases/multi.parquet
      - work/vectors/dev
      - work/vectors/test
      - work/vectors/multi
    outs:
      - work/notebooks/13_evidence_baselines.ipynb: *cached
      - runs/baselines: *in-git

  dqn:
    matrix:
      agent: ${grid.agents}
      seed: ${grid.agent_seeds}
    cmd: >-
      fvstudy stage ${root}/notebooks/14_dqn.ipynb work/notebooks/14_dqn@${item.agent}-${item.seed}.ipynb
      agent=${item.agent} seed=${item.seed} data=fever
    params: [runtime, agent]
    deps:
      - work/code/14_dqn/${item.agent}.txt
      - work/cases/train.parquet
      - work/cases/dev.parquet
      - work/cases/test.parquet
      - work/cases/multi.parquet
      - work/vectors/train
      - work/vectors/dev
      - work/vectors/test
      - work/vectors/multi
      - work/encoder
    outs:
      - work/agent/${item.agent}-${item.seed}: *cached
      - work/notebooks/14_dqn@${item.agent}-${item.seed}.ipynb: *cached
      - work/rollouts/fever/${item.agent}/${item.seed}: *cached

  agent:
    matrix:
      agent: ${grid.agents}
      seed: ${grid.agent_seeds}
    cmd: >-
      fvstudy stage ${root}/notebooks/16_dqn_decisions.ipynb work/notebooks/16_dqn_decisions@${item.agent}-${item.seed}.ipynb
      agent=${item.agent} seed=${item.seed} data=fever
    deps:
      - work/code/16_dqn_decisions/${item.agent}.txt
      - work/cases/dev.parquet
      - work/cases/test.parquet
      - work/cases/multi.parquet
      - work/rollouts/fever/${item.agent}/${item.seed}
    outs:
      - work/notebooks/16_dqn_decisions@${item.agent}-${item.seed}.ipynb: *cached
      - runs/agent/${item.agent}-${item.seed}: *in-git

  dqn_authors:
    foreach: ${grid.authors_seeds}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/14_dqn.ipynb work/notebooks/14_dqn@T-A+authors-${item}.ipynb
        agent=T-A+authors seed=${item} data=fever
      params: [runtime, agent, authors]
      deps:
        - work/code/14_dqn/T-A+authors.txt
        - work/cases/authors.parquet
        - work/cases/dev.parquet
        - work/cases/test.parquet
        - work/cases/multi.parquet
        - work/vectors/authors
        - work/vectors/dev
        - work/vectors/test
        - work/vectors/multi
        - work/encoder
      outs:
        - work/agent/T-A+authors-${item}: *cached
        - work/notebooks/14_dqn@T-A+authors-${item}.ipynb: *cached
        - work/rollouts/fever/T-A+authors/${item}: *cached

  agent_authors:
    foreach: ${grid.authors_seeds}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/16_dqn_decisions.ipynb work/notebooks/16_dqn_decisions@T-A+authors-${item}.ipynb
        agent=T-A+authors seed=${item} data=fever
      deps:
        - work/code/16_dqn_decisions/T-A+authors.txt
        - work/cases/dev.parquet
        - work/cases/test.parquet
        - work/cases/multi.parquet
        - work/rollouts/fever/T-A+authors/${item}
      outs:
        - work/notebooks/16_dqn_decisions@T-A+authors-${item}.ipynb: *cached
        - runs/agent/T-A+authors-${item}: *in-git

  beam:
    cmd: >-
      fvstudy stage ${root}/notebooks/15_beam_search.ipynb work/notebooks/15_beam_search.ipynb
    params: [runtime, agent, beam]
    deps:
      - work/code/15_beam_search.txt
      - work/cases/train.parquet
      - work/cases/dev.parquet
      - work/cases/test.parquet
      - work/cases/multi.parquet
      - work/vectors/train
      - work/vectors/dev
      - work/vectors/test
      - work/vectors/multi
    outs:
      - work/notebooks/15_beam_search.ipynb: *cached
      - runs/beam: *in-git

  selector:
    foreach: ${grid.verifiers}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/31_precise_selector.ipynb work/notebooks/31_precise_selector.ipynb
      params: [runtime, selector]
      deps:
        - work/code/31_precise_selector.txt
        - work/index
        - work/cases/precise.parquet
        - work/cases/dev.parquet
      outs:
        - work/selector: *cached
        - work/notebooks/31_precise_selector.ipynb: *cached
        - runs/selector: *in-git

  reader:
    foreach: ${grid.verifiers}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/32_precise_reader.ipynb work/notebooks/32_precise_reader.ipynb
      params: [runtime, reader]
      deps:
        - work/code/32_precise_reader.txt
        - work/index
        - work/cases/precise.parquet
        - work/cases/dev.parquet
        - work/selector
      outs:
        - work/reader: *cached
        - work/notebooks/32_precise_reader.ipynb: *cached
        - runs/reader: *in-git

  read:
    matrix:
      system: ${grid.verifiers}
      split: [policy, dev, test, multi]
    cmd: >-
      fvstudy stage ${root}/notebooks/extensions/33_precise_evidence_sets.ipynb work/notebooks/33_precise_evidence_sets@${item.split}.ipynb
      split=${item.split}
    params: [runtime, tree]
    deps:
      - work/code/33_precise_evidence_sets.txt
      - work/index
      - work/cases/${item.split}.parquet
      - work/selector
      - work/reader
    outs:
      - work/trees/${item.split}.parquet: *cached
      - work/notebooks/33_precise_evidence_sets@${item.split}.ipynb: *cached

  verifier:
    foreach: ${grid.verifiers}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/34_precise_policy.ipynb work/notebooks/34_precise_policy.ipynb
      params: [retrieve, tree, policy]
      deps:
        - work/code/34_precise_policy.txt
        - work/trees/policy.parquet
        - work/trees/dev.parquet
        - work/selector
        - work/reader
      outs:
        - work/policy: *cached
        - ${root}/models/${profile}/verifier: *cached
        - work/notebooks/34_precise_policy.ipynb: *cached
        - runs/policy: *in-git

  precise:
    foreach: ${grid.verifiers}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/35_precise_predict.ipynb work/notebooks/35_precise_predict.ipynb
      params: [tree, policy]
      deps:
        - work/code/35_precise_predict.txt
        - work/index
        - work/cases/dev.parquet
        - work/cases/test.parquet
        - work/cases/multi.parquet
        - work/trees/dev.parquet
        - work/trees/test.parquet
        - work/trees/multi.parquet
        - work/policy
      outs:
        - work/notebooks/35_precise_predict.ipynb: *cached
        - runs/precise: *in-git

  construct:
    foreach: ${grid.constructed_sets}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/40_compound_data.ipynb work/notebooks/40_compound_data.ipynb
      params: [compound.pages, compound.sentences, compound.policy_share, compound.encoder_claims,
        compound.agent_claims, compound.dev_claims, compound.test_claims, compound.seed]
      deps:
        - work/code/40_compound_data.txt
        - work/data/fever
        - work/index
      outs:
        - work/claim_sets/compound: *cached
        - work/notebooks/40_compound_data.ipynb: *cached

  claim_set:
    foreach: ${grid.published_sets}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/41_scifact_wice_data.ipynb work/notebooks/41_scifact_wice_data@${item}.ipynb
        name=${item}
      params: [data.folder, "${item}.pages", "${item}.sentences", "${item}.policy_share",
        "${item}.dev_share", "${item}.seed"]
      deps:
        - work/code/41_scifact_wice_data.txt
        - work/sources/${item}.json
      outs:
        - work/claim_sets/${item}: *cached
        - work/notebooks/41_scifact_wice_data@${item}.ipynb: *cached

  encode_elsewhere:
    foreach: ${grid.agent_sets}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/42_claim_set_encoder.ipynb
        work/notebooks/42_claim_set_encoder@${item}.ipynb name=${item}
      params: [runtime, finetune, "${item}.max_tokens", "${item}.encoder_examples", "${item}.seed"]
      deps:
        - work/code/42_claim_set_encoder.txt
        - work/claim_sets/${item}
        - work/encoder
      outs:
        - work/claim_vectors/${item}: *cached
        - work/notebooks/42_claim_set_encoder@${item}.ipynb: *cached

  baselines_elsewhere:
    foreach: ${grid.agent_sets}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/45_claim_set_baselines.ipynb
        work/notebooks/45_claim_set_baselines@${item}.ipynb name=${item}
      params: ["${item}.seed"]
      deps:
        - work/code/45_claim_set_baselines.txt
        - work/claim_sets/${item}
        - work/claim_vectors/${item}
        - runs/baselines
      outs:
        - work/claim_baselines/${item}: *cached
        - work/notebooks/45_claim_set_baselines@${item}.ipynb: *cached

  dqn_elsewhere:
    matrix:
      data: ${grid.agent_sets}
      agent: ${grid.agents_elsewhere}
      seed: ${grid.agent_seeds}
    cmd: >-
      fvstudy stage ${root}/notebooks/14_dqn.ipynb work/notebooks/14_dqn@${item.data}-${item.agent}-${item.seed}.ipynb
      agent=${item.agent} seed=${item.seed} data=${item.data}
    params: [runtime, agent, "${item.data}.agent_epochs"]
    deps:
      - work/code/14_dqn/${item.agent}.txt
      - work/claim_sets/${item.data}
      - work/claim_vectors/${item.data}
      - work/agent/${item.agent}-${item.seed}
    outs:
      - work/notebooks/14_dqn@${item.data}-${item.agent}-${item.seed}.ipynb: *cached
      - work/rollouts/${item.data}/${item.agent}/${item.seed}: *cached

  # These two decide for every seed. The first also answers as it was trained on FEVER alone.
  agent_elsewhere:
    foreach: ${grid.agent_sets}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/16_dqn_decisions.ipynb work/notebooks/16_dqn_decisions@${item}-T-A.ipynb
        agent=T-A seed=${grid.agent_seeds[0]} data=${item}
      params: [grid.agent_seeds]
      deps:
        - work/code/16_dqn_decisions/T-A.txt
        - work/claim_sets/${item}
        - work/claim_baselines/${item}
        - work/rollouts/${item}/T-A
        - runs/agent/T-A-${grid.agent_seeds[0]}
      outs:
        - work/notebooks/16_dqn_decisions@${item}-T-A.ipynb: *cached
        - runs/${item}/agent: *in-git

  idea_elsewhere:
    matrix:
      data: ${grid.agent_sets}
      agent: ${grid.agent_ideas}
    cmd: >-
      fvstudy stage ${root}/notebooks/16_dqn_decisions.ipynb work/notebooks/16_dqn_decisions@${item.data}-${item.agent}.ipynb
      agent=${item.agent} seed=${grid.agent_seeds[0]} data=${item.data}
    params: [grid.agent_seeds]
    deps:
      - work/code/16_dqn_decisions/${item.agent}.txt
      - work/claim_sets/${item.data}
      - work/rollouts/${item.data}/${item.agent}
      - runs/agent/${item.agent}-${grid.agent_seeds[0]}
    outs:
      - work/notebooks/16_dqn_decisions@${item.data}-${item.agent}.ipynb: *cached
      - runs/${item.data}/ideas/${item.agent}: *in-git

  read_elsewhere:
    foreach: ${grid.verifier_sets}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/43_scifact_wice_evidence_sets.ipynb
        work/notebooks/43_scifact_wice_evidence_sets@${item}.ipynb name=${item}
      params: [runtime, selector, reader, tree, "${item}.max_tokens", "${item}.selector_examples",
        "${item}.reader_model", "${item}.reader_examples", "${item}.reader_learning_rate",
        "${item}.max_evidence", "${item}.hop_sentences", "${item}.sentences"]
      deps:
        - work/code/43_scifact_wice_evidence_sets.txt
        - work/claim_sets/${item}
        - work/selector
        - work/reader
      outs:
        - work/claim_trees/${item}: *cached
        - work/notebooks/43_scifact_wice_evidence_sets@${item}.ipynb: *cached

  precise_elsewhere:
    foreach: ${grid.verifier_sets}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/44_scifact_wice_precise.ipynb
        work/notebooks/44_scifact_wice_precise@${item}.ipynb name=${item}
      params: [policy]
      deps:
        - work/code/44_scifact_wice_precise.txt
        - work/claim_sets/${item}
        - work/claim_trees/${item}
        - work/policy
      outs:
        - work/notebooks/44_scifact_wice_precise@${item}.ipynb: *cached
        - runs/${item}/precise: *in-git

  # A path may be a name on the hub, so work/linked/paths stands for it.
  own_cases:
    foreach: ${own.claims}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/60_own_claims_data.ipynb
        work/notebooks/60_own_claims_data@${key}.ipynb name=${key}
      params: [retrieve.pages, retrieve.sentences, "own.claims.${key}"]
      deps:
        - work/code/60_own_claims_data.txt
        - work/linked/paths/claims-${key}
        - ${item.corpus}
        - work/linked/claims-${key}
      outs:
        - work/claim_sets/own/${key}: *cached
        - work/notebooks/60_own_claims_data@${key}.ipynb: *cached

  own_claims:
    foreach: ${own.claims}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/61_own_claims.ipynb work/notebooks/61_own_claims@${key}.ipynb
        name=${key}
      params: [runtime, "own.claims.${key}"]
      deps:
        - work/code/61_own_claims.txt
        - work/claim_sets/own/${key}
        - ${item.corpus}
        - ${root}/models/${profile}/verifier
        - runs/policy
      outs:
        - work/notebooks/61_own_claims@${key}.ipynb: *cached
        - runs/own/${key}: *in-git

  own_pairs:
    foreach: ${own.pairs}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/62_own_pairs.ipynb work/notebooks/62_own_pairs@${key}.ipynb
        name=${key}
      params: [pairs.seed, "own.pairs.${key}"]
      deps:
        - work/code/62_own_pairs.txt
        - work/linked/paths/pairs-${key}
        - work/linked/pairs-${key}
      outs:
        - work/data/own/${key}: *cached
        - work/notebooks/62_own_pairs@${key}.ipynb: *cached

  pairs:
    cmd: >-
      fvstudy stage ${root}/notebooks/21_pairs.ipynb work/notebooks/21_pairs.ipynb
    params: [data, pairs, public, own.pairs]
    deps:
      - work/code/21_pairs.txt
      - work/sources
      - work/data
      - work/index
    outs:
      - work/pairs/plain: *cached
      - work/pairs/whole: *cached
      - work/pairs/training: *cached
      - work/notebooks/21_pairs.ipynb: *cached
      - runs/gold/pairs: *in-git

  entities:
    cmd: >-
      fvstudy stage ${root}/notebooks/22_entities.ipynb work/notebooks/22_entities.ipynb
    params: [runtime, data, mask, probe]
    deps:
      - work/code/22_entities.txt
      - ${root}/fvstudy/data/sample/fnc-sample
      - work/sources/oa-ner-reference.json
      - work/pairs/plain
    outs:
      - work/mentions/plain.parquet: *cached
      - work/pairs/probes: *cached
      - ${root}/models/${profile}/taggers/oa-ner: *cached
      - work/notebooks/22_entities.ipynb: *cached
      - runs/taggers/oa-ner: *in-git

  supersenses:
    cmd: >-
      fvstudy stage ${root}/notebooks/23_supersenses.ipynb work/notebooks/23_supersenses.ipynb
    params: [runtime, data, mask, supersenses]
    deps:
      - work/code/23_supersenses.txt
      - work/sources/dimsum.json
    outs:
      - ${root}/models/${profile}/taggers/oa-ner+ss: *cached
      - work/notebooks/23_supersenses.ipynb: *cached
      - runs/taggers/oa-ner+ss: *in-git

  typer:
    cmd: >-
      fvstudy stage ${root}/notebooks/24_entity_types.ipynb work/notebooks/24_entity_types.ipynb
    params: [runtime, data, mask, typer]
    deps:
      - work/code/24_entity_types.txt
      - work/sources/figer.json
    outs:
      - ${root}/models/${profile}/taggers/figer: *cached
      - work/notebooks/24_entity_types.ipynb: *cached
      - runs/taggers/figer: *in-git

  mask:
    foreach: ${grid.schemes}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/25_delexicalize.ipynb work/notebooks/25_delexicalize@${item}.ipynb
        scheme=${item}
      params: [runtime]
      deps:
        - work/code/25_delexicalize/${item}.txt
        - work/pairs/plain
        - work/pairs/probes
        - work/mentions/plain.parquet
        - ${root}/models/${profile}/taggers
      outs:
        - work/pairs/${item}: *cached
        - work/mentions/${item}.parquet: *cached
        - work/notebooks/25_delexicalize@${item}.ipynb: *cached

  more_pairs:
    foreach: ${grid.budget_sources}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/25_delexicalize.ipynb work/notebooks/25_delexicalize@more-${item}.ipynb
        source=${item} scheme=${more_pairs.scheme}
      params: [runtime, pairs, more_pairs]
      deps:
        - work/code/25_delexicalize/${more_pairs.scheme}.txt
        - work/pairs/training/${item}-train.parquet
        - ${root}/models/${profile}/taggers/${more_pairs.scheme}
      outs:
        - work/more_pairs/${item}: *cached
        - work/notebooks/25_delexicalize@more-${item}.ipynb: *cached

  # It does not track classifier.supervised_weight, which is set from its result.
  sweep:
    matrix:
      source: ${grid.sweep_sources}
      weight: ${grid.sweep_weights}
    cmd: >-
      fvstudy stage ${root}/notebooks/26_teacher_student.ipynb work/notebooks/26_teacher_student@${item.source}-${item.weight}.ipynb
      method=ts source=${item.source} weight=${item.weight}
    params: [runtime, sweep, classifier.model, classifier.max_tokens, classifier.examples,
      classifier.batch_size, classifier.learning_rate, classifier.warmup, classifier.weight_decay,
      classifier.dropout, classifier.evaluations]
    deps:
      - work/code/26_teacher_student/ts.txt
      - work/pairs/plain/${item.source}-train.parquet
      - work/pairs/${sweep.scheme}/${item.source}-train.parquet
      - work/pairs/${sweep.scheme}/${item.source}-dev.parquet
    outs:
      - work/notebooks/26_teacher_student@${item.source}-${item.weight}.ipynb: *cached
      - runs/sweep/${item.source}-${item.weight}: *in-git

  classifier:
    foreach: ${grid.classifiers}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/26_teacher_student.ipynb work/notebooks/26_teacher_student@${key}.ipynb
        method=${item.method} text=${item.text} source=${item.source} seed=${item.seed}
      params: [runtime, classifier]
      deps:
        - work/code/26_teacher_student/${item.method}.txt
        - work/pairs/plain/${item.source}-train.parquet
        - work/pairs/${item.text}/${item.source}-train.parquet
        - work/pairs/${item.text}/${item.source}-dev.parquet
      outs:
        - work/classifier/${key}: *cached
        - work/trained/${key}: *cached
        - work/notebooks/26_teacher_student@${key}.ipynb: *cached

  budget:
    foreach: ${grid.budgets}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/26_teacher_student.ipynb work/notebooks/26_teacher_student@${key}.ipynb
        method=${item.method} text=${item.text} source=${item.source} seed=${item.seed}
        examples=${item.examples}
      params: [runtime, classifier]
      deps:
        - work/code/26_teacher_student/${item.method}.txt
        - work/more_pairs/${item.source}
        - work/pairs/${item.text}/${item.source}-dev.parquet
      outs:
        - work/classifier/${key}: *cached
        - work/trained/${key}: *cached
        - work/notebooks/26_teacher_student@${key}.ipynb: *cached

  variant:
    foreach: ${grid.variants}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/26_teacher_student.ipynb work/notebooks/26_teacher_student@${key}.ipynb
        method=${item.method} text=${item.text} source=${item.source} seed=${item.seed}
        variant=${item.variant} target=${item.target}
      params: [runtime, "variants.${item.variant}"]
      deps:
        - work/code/26_teacher_student/${item.method}.txt
        - work/more_pairs/${item.source}
        - work/pairs/training/${item.source}-train.parquet
        - work/pairs/${item.text}/${item.source}-dev.parquet
        - work/pairs/${item.text}/${item.target}-dev.parquet
      outs:
        - work/classifier/${key}: *cached
        - work/trained/${key}: *cached
        - work/notebooks/26_teacher_student@${key}.ipynb: *cached

  rivals:
    cmd: >-
      fvstudy stage ${root}/notebooks/28_transfer_baselines.ipynb work/notebooks/28_transfer_baselines.ipynb
    params: [runtime, zero_shot, public.sets, own.pairs]
    deps:
      - work/code/28_transfer_baselines.txt
      - work/pairs/plain
      - work/pairs/whole
      - work/pairs/training
    outs:
      - work/notebooks/28_transfer_baselines.ipynb: *cached
      - runs/majority: *in-git
      - runs/rivals: *in-git

  answer:
    foreach: ${grid.classifiers}
    do: &answer
      cmd: >-
        fvstudy stage ${root}/notebooks/27_predict.ipynb work/notebooks/27_predict@${key}.ipynb
        name=${key}
      params: [runtime, public.sets, own.pairs]
      deps:
        - work/code/27_predict.txt
        - work/classifier/${key}
        - work/trained/${key}
        - work/pairs/probes
        - work/pairs/${item.text}
        - work/mentions/${item.text}.parquet
      outs:
        - work/notebooks/27_predict@${key}.ipynb: *cached
        - runs/classifier/${key}: *in-git

  answer_budget:
    foreach: ${grid.budgets}
    do: *answer

  answer_variant:
    foreach: ${grid.variants}
    do: *answer

  # Only a student needs taggers. For a plain reader, `check` makes this folder with none in it.
  taggers:
    foreach: ${grid.students}
    do:
      cmd: >-
        fvstudy copy ${root}/models/${profile}/taggers/oa-ner
        ${root}/models/${profile}/taggers/${selected.scheme} work/taggers/${item}
      deps:
        - ${root}/models/${profile}/taggers/oa-ner
        - ${root}/models/${profile}/taggers/${selected.scheme}
      outs:
        - work/taggers/${item}: *cached

  selected:
    foreach: ${grid.selected}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/51_checker_train.ipynb work/notebooks/51_checker_train@${item}.ipynb
        name=${item}
      params: [runtime, selector, relatedness, selected]
      deps:
        - work/code/51_checker_train.txt
        - work/pairs/training
        - work/selector
        - work/taggers/${item}
      outs:
        - work/selected/${item}: *cached
        - work/notebooks/51_checker_train@${item}.ipynb: *cached
        - runs/selected/${item}: *in-git

  classify:
    foreach: ${grid.selected}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/52_checker_predict.ipynb work/notebooks/52_checker_predict@${item}.ipynb
        name=${item}
      params: [runtime, selected, public.sets, own.pairs]
      deps:
        - work/code/52_checker_predict.txt
        - work/pairs/whole
        - work/pairs/plain
        - work/selected/${item}
      outs:
        - work/notebooks/52_checker_predict@${item}.ipynb: *cached
        - runs/classify/${item}: *in-git

  mix:
    foreach: ${grid.mixes}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/53_checker_train_on_mix.ipynb work/notebooks/53_checker_train_on_mix.ipynb
      params: [runtime, data.folder, mix]
      deps:
        - work/code/53_checker_train_on_mix.txt
        - work/sources
      outs:
        - work/selected/mix: *cached
        - work/notebooks/53_checker_train_on_mix.ipynb: *cached
        - runs/mix: *in-git

  kept:
    foreach: ${grid.mixes}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/54_checker_public_sets.ipynb work/notebooks/54_checker_public_sets@kept.ipynb
        name=kept
      params: [runtime, public.sets]
      deps:
        - work/code/54_checker_public_sets.txt
        - work/pairs/whole
        - work/selected/mix
      outs:
        - work/notebooks/54_checker_public_sets@kept.ipynb: *cached
        - runs/checkers/kept: *in-git

  untrained:
    foreach: ${grid.untrained}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/54_checker_public_sets.ipynb work/notebooks/54_checker_public_sets@${item}.ipynb
        name=${item}
      params: [runtime, public.sets, pretrained]
      deps:
        - work/code/54_checker_public_sets.txt
        - work/pairs/whole
      outs:
        - work/notebooks/54_checker_public_sets@${item}.ipynb: *cached
        - runs/checkers/${item}: *in-git

  keep:
    foreach: ${grid.kept}
    do:
      cmd: fvstudy copy work/selected/${item} ${root}/models/${profile}/classifier
      deps:
        - work/selected/${item}
      outs:
        - ${root}/models/${profile}/classifier: *cached

  outside:
    foreach: ${own.systems}
    do:
      cmd: >-
        fvstudy stage ${root}/notebooks/extensions/63_outside_systems.ipynb
        work/notebooks/63_outside_systems@${key}.ipynb name=${key}
      params: [runtime, public.sets, grid.claim_sets, own.pairs, own.claims, "own.systems.${key}"]
      deps:
        - work/code/63_outside_systems.txt
        - work/linked/system-${key}
        - work/pairs/whole
        - work/cases
        - work/claim_sets
        - runs/gold
      outs:
        - work/notebooks/63_outside_systems@${key}.ipynb: *cached
        - runs/outside/${key}: *in-git

  evaluate:
    cmd: >-
      fvstudy stage ${root}/notebooks/90_evaluate.ipynb work/notebooks/90_evaluate.ipynb
    params: [grid, own]
    deps:
      - work/code/90_evaluate.txt
      - runs
    outs:
      - work/notebooks/90_evaluate.ipynb: *cached
      - ${root}/reports/${profile}/results.csv: *in-git
      - ${root}/reports/${profile}/systems.csv: *in-git
    metrics:
      - ${root}/reports/${profile}/metrics.json: *in-git

  # These two leave only their executed notebooks, which `report` joins into the appendix.
  dqn_results:
    cmd: >-
      fvstudy stage ${root}/notebooks/19_dqn_results.ipynb work/notebooks/19_dqn_results.ipynb
    params: [grid, agent.margins]
    deps:
      - work/code/19_dqn_results.txt
      - work/code/checked.txt
      - ${root}/fvstudy/report/parts.html
      - ${root}/reports/${profile}/results.csv
      - ${root}/reports/${profile}/systems.csv
      - runs
    outs:
      - work/notebooks/19_dqn_results.ipynb: *cached

  distillation_results:
    cmd: >-
      fvstudy stage ${root}/notebooks/29_distillation_results.ipynb work/notebooks/29_distillation_results.ipynb
    params: [grid]
    deps:
      - work/code/29_distillation_results.txt
      - work/code/checked.txt
      - ${root}/fvstudy/report/parts.html
      - ${root}/reports/${profile}/results.csv
      - ${root}/reports/${profile}/systems.csv
      - runs
    outs:
      - work/notebooks/29_distillation_results.ipynb: *cached

  report:
    cmd: >-
      fvstudy stage ${root}/notebooks/91_report.ipynb work/91_report.ipynb
    params: [grid, agent.epochs]
    deps:
      - work/code/91_report.txt
      - work/code/checked.txt
      - work/code/prose.txt
      - ${root}/fvstudy/report
      - ${root}/reports/${profile}/results.csv
      - ${root}/reports/${profile}/systems.csv
      - work/notebooks
      - runs
    outs:
      - ${root}/reports/${profile}/notebooks: *cached
      - work/91_report.ipynb: *cached
      - ${root}/reports/${profile}/index.html: *in-git
      - ${root}/reports/${profile}/README.md: *in-git
      - ${root}/reports/${profile}/appendix.html: *in-git
      - ${root}/reports/${profile}/executed.html: *in-git
      - ${root}/reports/${profile}/figures: *in-git
      - ${root}/reports/${profile}/tables: *in-git
      - ${root}/reports/${profile}/plots: *in-git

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
