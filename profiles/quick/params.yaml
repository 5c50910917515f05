# The quick profile: the data and models of cpu, with small draws and one seed.
# docs/settings.md explains each setting.
profile: quick
root: ../..

runtime:
  device: auto
  precision: auto

data:
  folder: input
  fever: subset
  labels: {}

retrieve:
  pages: 5
  sentences: 8
  agent_claims: 360
  policy_claims: 240
  encoder_claims: 6000
  dev_claims: 200
  test_claims: 300
  seed: 0

finetune:
  model: cross-encoder/nli-MiniLM2-L6-H768
  max_tokens: 128
  examples: 800
  batch_size: 16
  learning_rate: 4.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 1
  claim_first: false
  negative_share: 0.25
  freeze_embeddings: true
  dev_pairs: 120
  seed: 0

agent:
  width: 64
  layers: 3
  heads: 4
  feedforward: 128
  dropout: 0.0
  max_evidence: 5
  epochs: 8
  claims_per_rollout: 32
  batch_size: 128
  learning_rate: 5.0e-4
  discount: 0.95
  epsilon_start: 0.9
  epsilon_end: 0.05
  epsilon_decay: 200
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
  epochs: 8
  batch_size: 32
  learning_rate: 1.0e-3
  weight_decay: 0.01
  widths: [1, 2, 3, 4, 5]
  seed: 0

selector:
  model: cross-encoder/ms-marco-MiniLM-L6-v2
  max_tokens: 160
  examples: 1920
  batch_size: 24
  learning_rate: 6.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 1
  list_size: 4
  rivals: 16
  multi_share: 0.3
  dev_lists: 100
  seed: 0

reader:
  model: cross-encoder/nli-deberta-v3-xsmall
  max_tokens: 192
  examples: 3200
  batch_size: 16
  learning_rate: 7.0e-5
  warmup: 0.1
  weight_decay: 0.01
  evaluations: 1
  dropout: 0.0
  claim_first: false
  frozen_layers: 5
  nei_candidates: 4
  multi_share: 0.15
  dev_examples: 200
  seed: 0

tree:
  max_evidence: 2
  hop_sentences: 8
  shortlist: 3
  least_share: 0.05
  least_part: 0.025

policy:
  width: 32
  epochs: 30
  batch_size: 32
  learning_rate: 3.0e-3
  weight_decay: 0.1
  spare_reward: 0.3
  multi_share: 0.3
  seeds: [0]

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
  sentences: 16
  policy_share: 0.25
  dev_share: 0.15
  max_tokens: 256
  encoder_examples: 1200
  agent_epochs: 8
  selector_examples: 4000
  reader_model: null
  reader_examples: 1200
  reader_learning_rate: 4.0e-5
  max_evidence: 3
  hop_sentences: 6
  seed: 0

wice:
  pages: 5
  sentences: 10
  policy_share: 0.35
  dev_share: 0.2
  max_tokens: 256
  encoder_examples: 1200
  agent_epochs: 8
  selector_examples: 2400
  reader_model: null
  reader_examples: 600
  reader_learning_rate: 4.0e-5
  max_evidence: 4
  hop_sentences: 6
  seed: 0

pairs:
  train: 960
  dev: 100
  test: 200
  article_words: 110
  seed: 0

mask:
  ner_model: dslim/distilbert-NER
  dates_and_ordinals: true
  window_tokens: 384

supersenses:
  model: distilbert/distilbert-base-uncased
  max_tokens: 192
  examples: 960
  batch_size: 16
  learning_rate: 1.5e-4
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 1
  seed: 0

typer:
  model: sentence-transformers/all-MiniLM-L6-v2
  titles: 6000
  epochs: 4
  batch_size: 128
  learning_rate: 2.0e-3
  weight_decay: 0.1
  context_penalty: 3.0e-4
  seed: 0

probe:
  pairs: 40
  seed: 0

classifier:
  model: cross-encoder/ms-marco-MiniLM-L6-v2
  max_tokens: 128
  examples: 1200
  batch_size: 8
  learning_rate: 1.0e-4
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 1
  supervised_weight: 3.0

variants: {}

sweep:
  scheme: figer
  examples: 240
  seed: 0

more_pairs:
  train: 25600
  scheme: figer

zero_shot:
  model: cross-encoder/nli-deberta-v3-xsmall
  max_tokens: 128

relatedness:
  model: sentence-transformers/all-MiniLM-L6-v2
  max_tokens: 256
  pairs: 400
  least: 0.25
  odds: {fever: 1.0}

selected:
  model: cross-encoder/nli-deberta-v3-xsmall
  max_tokens: 128
  examples: 192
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
  dev_pairs: 60
  scheme: figer
  supervised_weight: 3.0

public:
  sets: []
  test: 1000

mix:
  model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
  max_tokens: 320
  examples: 5800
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
  dev_pairs: 75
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
  memory_gb: 4
  gpu_memory_gb: 8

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
  agents: [T-A, BiLSTM-T]
  agent_seeds: [0]
  authors_seeds: []
  encoded: [train, dev, test, multi]
  verifiers: [precise]
  claim_sets: []
  elsewhere: [T-A, precise]
  published_sets: []
  constructed_sets: []
  agent_sets: []
  agent_ideas: []
  agents_elsewhere: []
  verifier_sets: []
  schemes: [oa-ner, oa-ner+ss, figer]
  sweep_sources: [fever]
  sweep_weights: [3]
  selected: [lex-fever-0, ts-fever-0]
  students: [ts-fever-0]
  kept: [lex-fever-0]
  mixes: []
  untrained: []
  budget_sources: []
  budgets: {}
  variants: {}
  classifiers:
    lex-fever-0: {method: lex, text: plain, source: fever, seed: 0}
    delex-oa-ner-fever-0: {method: delex, text: oa-ner, source: fever, seed: 0}
    delex-oa-ner+ss-fever-0: {method: delex, text: oa-ner+ss, source: fever, seed: 0}
    delex-figer-fever-0: {method: delex, text: figer, source: fever, seed: 0}
    ts-figer-fever-0: {method: ts, text: figer, source: fever, seed: 0}
    lex-fnc-0: {method: lex, text: plain, source: fnc, seed: 0}
