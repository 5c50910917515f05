# The paper profile: all the data, with the papers' models and settings. It needs a GPU.
# docs/settings.md explains each setting.
profile: paper
root: ../..

runtime:
  device: cuda
  precision: auto

data:
  folder: input
  fever: dump
  labels: {}

retrieve:
  pages: 7
  sentences: null
  agent_claims: null
  policy_claims: 9000
  encoder_claims: null
  dev_claims: null
  test_claims: null
  seed: 0

finetune:
  model: FacebookAI/roberta-large
  max_tokens: 256
  examples: 725000
  batch_size: 4
  learning_rate: 2.0e-6
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.1
  evaluations: 5
  claim_first: true
  negative_share: 0.25
  freeze_embeddings: false
  dev_pairs: 10000
  seed: 0

agent:
  width: 1024
  layers: 3
  heads: 8
  feedforward: 2048
  dropout: 0.1
  max_evidence: 5
  epochs: 30
  claims_per_rollout: 128
  batch_size: 128
  learning_rate: 5.0e-6
  discount: 0.95
  epsilon_start: 0.9
  epsilon_end: 0.05
  epsilon_decay: 2000
  target_interval: 10
  replay_capacity: 10000
  priority_exponent: 0.6
  importance_exponent: 0.0
  last_reward: action
  margins: peak
  shortlist: null
  dev_claims: null
  budgets: {}

beam:
  epochs: 10
  batch_size: 32
  learning_rate: 2.0e-5
  weight_decay: 0.01
  widths: [1, 2, 3, 4, 5]
  seed: 0

selector:
  model: cross-encoder/ms-marco-MiniLM-L6-v2
  max_tokens: 256
  examples: 800000
  batch_size: 64
  learning_rate: 3.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.1
  evaluations: 5
  list_size: 4
  rivals: 16
  multi_share: 0.3
  dev_lists: 3000
  seed: 0

reader:
  model: FacebookAI/roberta-large
  max_tokens: 320
  examples: 200000
  batch_size: 16
  learning_rate: 5.0e-6
  warmup: 0.1
  weight_decay: 0.01
  evaluations: 5
  dropout: 0.1
  claim_first: true
  frozen_layers: null
  nei_candidates: 40
  multi_share: 0.18
  dev_examples: 6000
  seed: 0

tree:
  max_evidence: 3
  hop_sentences: 12
  shortlist: 3
  least_share: 0.05
  least_part: 0.05

policy:
  width: 32
  epochs: 30
  batch_size: 128
  learning_rate: 3.0e-3
  weight_decay: 0.1
  spare_reward: 0.3
  multi_share: 0.09
  seeds: [0, 1, 2]

authors:
  claims: 0
  epochs: 6

compound:
  pages: 5
  sentences: 8
  policy_share: 0.4
  max_tokens: 160
  encoder_examples: 4000
  agent_epochs: 10
  encoder_claims: 4000
  agent_claims: 2000
  dev_claims: 800
  test_claims: 1000
  seed: 0

scifact:
  pages: 5
  sentences: 32
  policy_share: 0.25
  dev_share: 0.15
  max_tokens: 256
  encoder_examples: 4000
  agent_epochs: 30
  selector_examples: 8000
  reader_model: null
  reader_examples: 4000
  reader_learning_rate: 4.0e-5
  max_evidence: 3
  hop_sentences: 15
  seed: 0

wice:
  pages: 5
  sentences: 24
  policy_share: 0.35
  dev_share: 0.2
  max_tokens: 256
  encoder_examples: 3000
  agent_epochs: 30
  selector_examples: 4800
  reader_model: null
  reader_examples: 2000
  reader_learning_rate: 4.0e-5
  max_evidence: 5
  hop_sentences: 12
  seed: 0

pairs:
  train: null
  dev: null
  test: null
  article_words: 110
  seed: 0

mask:
  ner_model: dslim/bert-base-NER
  dates_and_ordinals: true
  window_tokens: 384

supersenses:
  model: google-bert/bert-base-cased
  max_tokens: 192
  examples: 32000
  batch_size: 32
  learning_rate: 5.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.1
  evaluations: 8
  seed: 0

typer:
  model: sentence-transformers/all-mpnet-base-v2
  titles: null
  epochs: 4
  batch_size: 128
  learning_rate: 2.0e-3
  weight_decay: 0.1
  context_penalty: 3.0e-4
  seed: 0

probe:
  pairs: 3000
  seed: 0

classifier:
  model: google-bert/bert-base-cased
  max_tokens: 128
  examples: 3000000
  batch_size: 16
  learning_rate: 1.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.1
  evaluations: 25
  supervised_weight: 0.0875

variants: {}

sweep:
  scheme: figer
  examples: 300000
  seed: 0

more_pairs:
  train: 25600
  scheme: figer

zero_shot:
  model: cross-encoder/nli-deberta-v3-base
  max_tokens: 128

relatedness:
  model: sentence-transformers/all-mpnet-base-v2
  max_tokens: 256
  pairs: 10000
  least: 0.25
  odds: {fever: 1.0}

selected:
  model: cross-encoder/nli-deberta-v3-base
  max_tokens: 256
  examples: 100000
  batch_size: 16
  learning_rate: 1.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.1
  evaluations: 10
  frozen_layers: 0
  shortlist: 10
  sentences: 5
  hearsay: true
  dev_pairs: 3000
  scheme: figer
  supervised_weight: 1.0

public:
  sets: [scifact, healthver, covidfact, vitaminc, wice]
  test: 1000

mix:
  model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
  max_tokens: 320
  examples: 12000
  batch_size: 16
  learning_rate: 4.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 1
  frozen_layers: null
  shortlist: 12
  sentences: 5
  hearsay: true
  shares: {vitaminc: 0.52, healthver: 0.31, scifact: 0.115, wice: 0.055}
  contrastive_share: 0.28
  dev_pairs: 300
  calibrate_on: covidfact
  seed: 0

pretrained:
  model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
  max_tokens: 512

own:
  pairs: {}
  claims: {}
  systems: {}

custom: {}

jobs:
  memory_gb: 16
  gpu_memory_gb: 36

slurm:
  partition: null
  gpu_partition: null
  gpus: 1
  gpu_type: null
  cpus: 4
  memory_gb: null
  minutes: 240
  restarts: 10
  options: {}

grid:
  agents: [T-A, T-T, BiLSTM-A, BiLSTM-T, T-A+stop-rule]
  agent_seeds: [0, 1, 2]
  authors_seeds: []
  encoded: [train, dev, test, multi]
  verifiers: [precise]
  claim_sets: [compound, scifact, wice]
  elsewhere: [T-A, precise]
  published_sets: [scifact, wice]
  constructed_sets: [compound]
  agent_sets: [compound, scifact, wice]
  agent_ideas: [T-A+stop-rule]
  agents_elsewhere: [T-A, T-A+stop-rule]
  verifier_sets: [scifact, wice]
  schemes: [oa-ner, oa-ner+ss, figer]
  sweep_sources: [fever, fnc]
  sweep_weights: [0.0875, 0.5, 3]
  selected: [lex-fever-0, lex-fnc-0, ts-fever-0, ts-fnc-0]
  students: [ts-fever-0, ts-fnc-0]
  kept: [mix]
  mixes: [mix]
  untrained: [pretrained, default]
  budget_sources: []
  budgets: {}
  variants: {}
  classifiers:
    lex-fever-0: {method: lex, text: plain, source: fever, seed: 0}
    delex-oa-ner-fever-0: {method: delex, text: oa-ner, source: fever, seed: 0}
    delex-oa-ner+ss-fever-0: {method: delex, text: oa-ner+ss, source: fever, seed: 0}
    delex-figer-fever-0: {method: delex, text: figer, source: fever, seed: 0}
    ts-figer-fever-0: {method: ts, text: figer, source: fever, seed: 0}
    ts-oa-ner-fever-0: {method: ts, text: oa-ner, source: fever, seed: 0}
    lex-fnc-0: {method: lex, text: plain, source: fnc, seed: 0}
    delex-oa-ner-fnc-0: {method: delex, text: oa-ner, source: fnc, seed: 0}
    delex-oa-ner+ss-fnc-0: {method: delex, text: oa-ner+ss, source: fnc, seed: 0}
    delex-figer-fnc-0: {method: delex, text: figer, source: fnc, seed: 0}
    ts-figer-fnc-0: {method: ts, text: figer, source: fnc, seed: 0}
    ts-oa-ner-fnc-0: {method: ts, text: oa-ner, source: fnc, seed: 0}
    lex-fever-1: {method: lex, text: plain, source: fever, seed: 1}
    delex-oa-ner-fever-1: {method: delex, text: oa-ner, source: fever, seed: 1}
    delex-oa-ner+ss-fever-1: {method: delex, text: oa-ner+ss, source: fever, seed: 1}
    delex-figer-fever-1: {method: delex, text: figer, source: fever, seed: 1}
    ts-figer-fever-1: {method: ts, text: figer, source: fever, seed: 1}
    lex-fnc-1: {method: lex, text: plain, source: fnc, seed: 1}
    delex-oa-ner-fnc-1: {method: delex, text: oa-ner, source: fnc, seed: 1}
    delex-oa-ner+ss-fnc-1: {method: delex, text: oa-ner+ss, source: fnc, seed: 1}
    delex-figer-fnc-1: {method: delex, text: figer, source: fnc, seed: 1}
    ts-figer-fnc-1: {method: ts, text: figer, source: fnc, seed: 1}
    lex-fever-2: {method: lex, text: plain, source: fever, seed: 2}
    delex-oa-ner-fever-2: {method: delex, text: oa-ner, source: fever, seed: 2}
    delex-oa-ner+ss-fever-2: {method: delex, text: oa-ner+ss, source: fever, seed: 2}
    delex-figer-fever-2: {method: delex, text: figer, source: fever, seed: 2}
    ts-figer-fever-2: {method: ts, text: figer, source: fever, seed: 2}
    lex-fnc-2: {method: lex, text: plain, source: fnc, seed: 2}
    delex-oa-ner-fnc-2: {method: delex, text: oa-ner, source: fnc, seed: 2}
    delex-oa-ner+ss-fnc-2: {method: delex, text: oa-ner+ss, source: fnc, seed: 2}
    delex-figer-fnc-2: {method: delex, text: figer, source: fnc, seed: 2}
    ts-figer-fnc-2: {method: ts, text: figer, source: fnc, seed: 2}
