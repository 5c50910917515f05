# The sample profile: the bundled data and small models, to show the workflow.
# docs/settings.md explains each setting.
profile: sample
root: .

runtime:
  device: auto
  precision: auto

data:
  folder: fvstudy/data/sample
  fever: auto
  labels: {}

retrieve:
  pages: 5
  sentences: 8
  agent_claims: 36
  policy_claims: 30
  encoder_claims: null
  dev_claims: null
  test_claims: null
  seed: 0

finetune:
  model: cross-encoder/nli-MiniLM2-L6-H768
  max_tokens: 128
  examples: 160
  batch_size: 8
  learning_rate: 2.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 4
  claim_first: false
  negative_share: 0.25
  freeze_embeddings: true
  dev_pairs: 48
  seed: 0

agent:
  width: 64
  layers: 3
  heads: 4
  feedforward: 128
  dropout: 0.0
  max_evidence: 5
  epochs: 12
  claims_per_rollout: 8
  batch_size: 48
  learning_rate: 1.0e-3
  discount: 0.95
  epsilon_start: 0.9
  epsilon_end: 0.05
  epsilon_decay: 80
  target_interval: 10
  replay_capacity: 10000
  priority_exponent: 0.6
  importance_exponent: 0.0
  last_reward: action
  margins: peak
  shortlist: null
  dev_claims: null
  budgets: {fever: [4, 12, 16], scifact: [2, 6]}

beam:
  epochs: 12
  batch_size: 8
  learning_rate: 1.0e-3
  weight_decay: 0.01
  widths: [1, 2, 3, 4, 5]
  seed: 0

selector:
  model: cross-encoder/ms-marco-MiniLM-L6-v2
  max_tokens: 160
  examples: 192
  batch_size: 16
  learning_rate: 3.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 2
  list_size: 4
  rivals: 16
  multi_share: 0.3
  dev_lists: 24
  seed: 0

reader:
  model: cross-encoder/nli-deberta-v3-xsmall
  max_tokens: 192
  examples: 96
  batch_size: 8
  learning_rate: 2.0e-5
  warmup: 0.1
  weight_decay: 0.01
  evaluations: 2
  dropout: 0.0
  claim_first: false
  frozen_layers: 5
  nei_candidates: 4
  multi_share: 0.18
  dev_examples: 48
  seed: 0

tree:
  max_evidence: 2
  hop_sentences: 8
  shortlist: 3
  least_share: 0.05
  least_part: 0.05

policy:
  width: 32
  epochs: 30
  batch_size: 8
  learning_rate: 3.0e-3
  weight_decay: 0.1
  spare_reward: 0.3
  multi_share: 0.09
  seeds: [0]

authors:
  claims: 0
  epochs: 6

compound:
  pages: 5
  sentences: 8
  policy_share: 0.4
  max_tokens: 160
  encoder_examples: 16
  agent_epochs: 2
  encoder_claims: 32
  agent_claims: 32
  dev_claims: 16
  test_claims: 16
  seed: 0

scifact:
  pages: 3
  sentences: 6
  policy_share: 0.3
  dev_share: 0.25
  max_tokens: 256
  encoder_examples: 16
  agent_epochs: 2
  selector_examples: 32
  reader_model: null
  reader_examples: 16
  reader_learning_rate: 4.0e-5
  max_evidence: 3
  hop_sentences: 4
  seed: 0

wice:
  pages: 3
  sentences: 6
  policy_share: 0.3
  dev_share: 0.25
  max_tokens: 256
  encoder_examples: 16
  agent_epochs: 2
  selector_examples: 32
  reader_model: null
  reader_examples: 16
  reader_learning_rate: 4.0e-5
  max_evidence: 3
  hop_sentences: 4
  seed: 0

pairs:
  train: null
  dev: null
  test: null
  article_words: 110
  seed: 0

mask:
  ner_model: dslim/distilbert-NER
  dates_and_ordinals: true
  window_tokens: 384

supersenses:
  model: sentence-transformers/all-MiniLM-L6-v2
  max_tokens: 192
  examples: 720
  batch_size: 12
  learning_rate: 5.0e-4
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 2
  seed: 0

typer:
  model: sentence-transformers/all-MiniLM-L6-v2
  titles: null
  epochs: 20
  batch_size: 128
  learning_rate: 2.0e-3
  weight_decay: 0.1
  context_penalty: 3.0e-4
  seed: 0

probe:
  pairs: 24
  seed: 0

classifier:
  model: cross-encoder/ms-marco-MiniLM-L6-v2
  max_tokens: 128
  examples: 256
  batch_size: 16
  learning_rate: 1.0e-4
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 4
  supervised_weight: 0.0875

variants:
  unbalanced:
    name: null
    model: cross-encoder/ms-marco-MiniLM-L6-v2
    max_tokens: 128
    examples: 128
    batch_size: 16
    learning_rate: 1.0e-4
    warmup: 0.1
    weight_decay: 0.01
    dropout: 0.0
    evaluations: 2
    supervised_weight: 0.0875
    balanced: false
    every_test_set: false

sweep:
  scheme: figer
  examples: 64
  seed: 0

more_pairs:
  train: 512
  scheme: figer

zero_shot:
  model: cross-encoder/nli-deberta-v3-xsmall
  max_tokens: 128

relatedness:
  model: sentence-transformers/all-MiniLM-L6-v2
  max_tokens: 256
  pairs: 200
  least: 0.25
  odds: {fever: 1.0}

selected:
  model: cross-encoder/nli-deberta-v3-xsmall
  max_tokens: 128
  examples: 64
  batch_size: 16
  learning_rate: 3.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 1
  frozen_layers: 6
  shortlist: 5
  sentences: 3
  hearsay: true
  dev_pairs: 40
  scheme: figer
  supervised_weight: 1.0

public:
  sets: [scifact, healthver, covidfact, vitaminc, wice]
  test: 1000

mix:
  model: cross-encoder/nli-deberta-v3-xsmall
  max_tokens: 320
  examples: 48
  batch_size: 16
  learning_rate: 4.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 1
  frozen_layers: 6
  shortlist: 12
  sentences: 5
  hearsay: true
  shares: {vitaminc: 0.52, healthver: 0.31, scifact: 0.115, wice: 0.055}
  contrastive_share: 0.28
  dev_pairs: 6
  calibrate_on: covidfact
  seed: 0

pretrained:
  model: cross-encoder/nli-deberta-v3-xsmall
  max_tokens: 512

own:
  pairs: {}
  claims: {}
  systems: {}

custom: {}

jobs:
  memory_gb: 3
  gpu_memory_gb: 6

slurm:
  partition: null
  gpu_partition: null
  gpus: 0
  gpu_type: null
  cpus: 4
  memory_gb: null
  minutes: 240
  restarts: 10
  options: {}

grid:
  agents: [T-A, T-A+stop-rule]
  agent_seeds: [0]
  authors_seeds: []
  encoded: [train, dev, test, multi]
  verifiers: [precise]
  claim_sets: [compound, scifact]
  elsewhere: [T-A, precise]
  published_sets: [scifact]
  constructed_sets: [compound]
  agent_sets: [compound, scifact]
  agent_ideas: [T-A+stop-rule]
  agents_elsewhere: [T-A, T-A+stop-rule]
  verifier_sets: [scifact]
  schemes: [oa-ner, oa-ner+ss, figer]
  sweep_sources: [fever]
  sweep_weights: [0.0875]
  selected: [lex-fever-0, ts-fnc-0]
  students: [ts-fnc-0]
  kept: [mix]
  mixes: [mix]
  untrained: [pretrained]
  budget_sources: [fever]
  budgets:
    lex-fever-0-384: {method: lex, text: plain, source: fever, seed: 0, examples: 384}
    ts-figer-fever-0-384: {method: ts, text: figer, source: fever, seed: 0, examples: 384}
  variants:
    lex-fever-0-unbalanced: {method: lex, text: plain, source: fever, seed: 0, variant: unbalanced, target: fnc}
  classifiers:
    lex-fever-0: {method: lex, text: plain, source: fever, seed: 0}
    delex-oa-ner-fever-0: {method: delex, text: oa-ner, source: fever, seed: 0}
    delex-oa-ner+ss-fever-0: {method: delex, text: oa-ner+ss, source: fever, seed: 0}
    ts-figer-fever-0: {method: ts, text: figer, source: fever, seed: 0}
    lex-fnc-0: {method: lex, text: plain, source: fnc, seed: 0}
    ts-figer-fnc-0: {method: ts, text: figer, source: fnc, seed: 0}
