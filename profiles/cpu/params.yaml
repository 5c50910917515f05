# The cpu profile: real data, subsampled, and small encoders.
# docs/settings.md explains each setting.
profile: cpu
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
  agent_claims: 1800
  policy_claims: 3000
  encoder_claims: 24000
  dev_claims: 1000
  test_claims: null
  seed: 0

finetune:
  model: cross-encoder/nli-MiniLM2-L6-H768
  max_tokens: 128
  examples: 8000
  batch_size: 32
  learning_rate: 4.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 2
  claim_first: false
  negative_share: 0.25
  freeze_embeddings: true
  dev_pairs: 400
  seed: 0

agent:
  width: 64
  layers: 3
  heads: 4
  feedforward: 128
  dropout: 0.0
  max_evidence: 5
  epochs: 6
  claims_per_rollout: 64
  batch_size: 128
  learning_rate: 5.0e-4
  discount: 0.95
  epsilon_start: 0.9
  epsilon_end: 0.05
  epsilon_decay: 300
  target_interval: 10
  replay_capacity: 10000
  priority_exponent: 0.6
  importance_exponent: 0.0
  last_reward: action
  margins: peak
  shortlist: null
  dev_claims: 500
  budgets: {}

beam:
  epochs: 8
  batch_size: 64
  learning_rate: 1.0e-3
  weight_decay: 0.01
  widths: [1, 2, 3, 4, 5]
  seed: 0

selector:
  model: cross-encoder/ms-marco-MiniLM-L6-v2
  max_tokens: 160
  examples: 16000
  batch_size: 48
  learning_rate: 6.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 2
  list_size: 4
  rivals: 16
  multi_share: 0.3
  dev_lists: 500
  seed: 0

reader:
  model: cross-encoder/nli-deberta-v3-xsmall
  max_tokens: 192
  examples: 22000
  batch_size: 32
  learning_rate: 7.0e-5
  warmup: 0.1
  weight_decay: 0.01
  evaluations: 2
  dropout: 0.0
  claim_first: false
  frozen_layers: 5
  nei_candidates: 4
  multi_share: 0.15
  dev_examples: 800
  seed: 0

tree:
  max_evidence: 3
  hop_sentences: 12
  shortlist: 3
  least_share: 0.05
  least_part: 0.025

policy:
  width: 32
  epochs: 30
  batch_size: 128
  learning_rate: 3.0e-3
  weight_decay: 0.1
  spare_reward: 0.3
  multi_share: 0.3
  seeds: [0, 1, 2]

authors:
  claims: 20000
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
  agent_epochs: 44
  selector_examples: 4000
  reader_model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
  reader_examples: 1200
  reader_learning_rate: 4.0e-5
  max_evidence: 3
  hop_sentences: 15
  seed: 0

wice:
  pages: 5
  sentences: 16
  policy_share: 0.35
  dev_share: 0.2
  max_tokens: 256
  encoder_examples: 1200
  agent_epochs: 87
  selector_examples: 2400
  reader_model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
  reader_examples: 600
  reader_learning_rate: 4.0e-5
  max_evidence: 4
  hop_sentences: 4
  seed: 0

pairs:
  train: 3200
  dev: 400
  test: 4000
  article_words: 110
  seed: 0

mask:
  ner_model: dslim/distilbert-NER
  dates_and_ordinals: true
  window_tokens: 384

supersenses:
  model: distilbert/distilbert-base-uncased
  max_tokens: 192
  examples: 9600
  batch_size: 32
  learning_rate: 1.5e-4
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 2
  seed: 0

typer:
  model: sentence-transformers/all-MiniLM-L6-v2
  titles: null
  epochs: 4
  batch_size: 128
  learning_rate: 2.0e-3
  weight_decay: 0.1
  context_penalty: 3.0e-4
  seed: 0

probe:
  pairs: 400
  seed: 0

classifier:
  model: cross-encoder/ms-marco-MiniLM-L6-v2
  max_tokens: 128
  examples: 3200
  batch_size: 16
  learning_rate: 1.0e-4
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 2
  supervised_weight: 18.0

variants:
  authors-weight:
    name: weight-0.0875
    model: cross-encoder/ms-marco-MiniLM-L6-v2
    max_tokens: 128
    examples: 12800
    batch_size: 16
    learning_rate: 1.0e-4
    warmup: 0.1
    weight_decay: 0.01
    dropout: 0.0
    evaluations: 8
    supervised_weight: 0.0875
    balanced: true
    every_test_set: true
  bert-base:
    name: null
    model: google-bert/bert-base-cased
    max_tokens: 128
    examples: 12800
    batch_size: 16
    learning_rate: 3.0e-5
    warmup: 0.1
    weight_decay: 0.01
    dropout: 0.1
    evaluations: 8
    supervised_weight: 0.0875
    balanced: false
    every_test_set: false

sweep:
  scheme: figer
  examples: null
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
  pairs: 2000
  least: 0.25
  odds: {fever: 1.0}

selected:
  model: cross-encoder/nli-deberta-v3-xsmall
  max_tokens: 128
  examples: 2400
  batch_size: 16
  learning_rate: 3.0e-5
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.0
  evaluations: 2
  frozen_layers: 6
  shortlist: 5
  sentences: 3
  hearsay: true
  dev_pairs: 400
  scheme: figer
  supervised_weight: 3.0

public:
  sets: [scifact, healthver, covidfact, vitaminc, wice]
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
  memory_gb: 6
  gpu_memory_gb: 10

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
  agents: [T-A, T-T, BiLSTM-T, BiLSTM-A, T-A+4, T-A+stop-rule]
  agent_seeds: [0, 1, 2, 3, 4]
  authors_seeds: [0, 1, 2]
  encoded: [train, dev, test, multi, authors]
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
  sweep_weights: [0.0875, 0.5, 3, 18, 100]
  selected: [lex-fever-0, lex-fever-1, lex-fever-2, lex-fnc-0, lex-fnc-1, lex-fnc-2, ts-fever-0, ts-fnc-0]
  students: [ts-fever-0, ts-fnc-0]
  kept: [mix]
  mixes: [mix]
  untrained: [pretrained, default]
  budget_sources: [fever, fnc]
  budgets:
    lex-fever-0-6400: {method: lex, text: plain, source: fever, seed: 0, examples: 6400}
    delex-figer-fever-0-6400: {method: delex, text: figer, source: fever, seed: 0, examples: 6400}
    ts-figer-fever-0-6400: {method: ts, text: figer, source: fever, seed: 0, examples: 6400}
    lex-fever-0-12800: {method: lex, text: plain, source: fever, seed: 0, examples: 12800}
    delex-figer-fever-0-12800: {method: delex, text: figer, source: fever, seed: 0, examples: 12800}
    ts-figer-fever-0-12800: {method: ts, text: figer, source: fever, seed: 0, examples: 12800}
    lex-fever-0-25600: {method: lex, text: plain, source: fever, seed: 0, examples: 25600}
    delex-figer-fever-0-25600: {method: delex, text: figer, source: fever, seed: 0, examples: 25600}
    ts-figer-fever-0-25600: {method: ts, text: figer, source: fever, seed: 0, examples: 25600}
    lex-fnc-0-6400: {method: lex, text: plain, source: fnc, seed: 0, examples: 6400}
    delex-figer-fnc-0-6400: {method: delex, text: figer, source: fnc, seed: 0, examples: 6400}
    ts-figer-fnc-0-6400: {method: ts, text: figer, source: fnc, seed: 0, examples: 6400}
    lex-fnc-0-12800: {method: lex, text: plain, source: fnc, seed: 0, examples: 12800}
    delex-figer-fnc-0-12800: {method: delex, text: figer, source: fnc, seed: 0, examples: 12800}
    ts-figer-fnc-0-12800: {method: ts, text: figer, source: fnc, seed: 0, examples: 12800}
    lex-fnc-0-25600: {method: lex, text: plain, source: fnc, seed: 0, examples: 25600}
    delex-figer-fnc-0-25600: {method: delex, text: figer, source: fnc, seed: 0, examples: 25600}
    ts-figer-fnc-0-25600: {method: ts, text: figer, source: fnc, seed: 0, examples: 25600}
    lex-fever-1-6400: {method: lex, text: plain, source: fever, seed: 1, examples: 6400}
    delex-figer-fever-1-6400: {method: delex, text: figer, source: fever, seed: 1, examples: 6400}
    ts-figer-fever-1-6400: {method: ts, text: figer, source: fever, seed: 1, examples: 6400}
    lex-fever-1-12800: {method: lex, text: plain, source: fever, seed: 1, examples: 12800}
    delex-figer-fever-1-12800: {method: delex, text: figer, source: fever, seed: 1, examples: 12800}
    ts-figer-fever-1-12800: {method: ts, text: figer, source: fever, seed: 1, examples: 12800}
    lex-fnc-1-6400: {method: lex, text: plain, source: fnc, seed: 1, examples: 6400}
    delex-figer-fnc-1-6400: {method: delex, text: figer, source: fnc, seed: 1, examples: 6400}
    ts-figer-fnc-1-6400: {method: ts, text: figer, source: fnc, seed: 1, examples: 6400}
    lex-fnc-1-12800: {method: lex, text: plain, source: fnc, seed: 1, examples: 12800}
    delex-figer-fnc-1-12800: {method: delex, text: figer, source: fnc, seed: 1, examples: 12800}
    ts-figer-fnc-1-12800: {method: ts, text: figer, source: fnc, seed: 1, examples: 12800}
    lex-fever-2-6400: {method: lex, text: plain, source: fever, seed: 2, examples: 6400}
    delex-figer-fever-2-6400: {method: delex, text: figer, source: fever, seed: 2, examples: 6400}
    ts-figer-fever-2-6400: {method: ts, text: figer, source: fever, seed: 2, examples: 6400}
    lex-fever-2-12800: {method: lex, text: plain, source: fever, seed: 2, examples: 12800}
    delex-figer-fever-2-12800: {method: delex, text: figer, source: fever, seed: 2, examples: 12800}
    ts-figer-fever-2-12800: {method: ts, text: figer, source: fever, seed: 2, examples: 12800}
    lex-fnc-2-6400: {method: lex, text: plain, source: fnc, seed: 2, examples: 6400}
    delex-figer-fnc-2-6400: {method: delex, text: figer, source: fnc, seed: 2, examples: 6400}
    ts-figer-fnc-2-6400: {method: ts, text: figer, source: fnc, seed: 2, examples: 6400}
    lex-fnc-2-12800: {method: lex, text: plain, source: fnc, seed: 2, examples: 12800}
    delex-figer-fnc-2-12800: {method: delex, text: figer, source: fnc, seed: 2, examples: 12800}
    ts-figer-fnc-2-12800: {method: ts, text: figer, source: fnc, seed: 2, examples: 12800}
  variants:
    ts-figer-fever-0-authors-weight: {method: ts, text: figer, source: fever, seed: 0, variant: authors-weight, target: fnc}
    ts-figer-fnc-0-authors-weight: {method: ts, text: figer, source: fnc, seed: 0, variant: authors-weight, target: fever}
    ts-figer-fever-1-authors-weight: {method: ts, text: figer, source: fever, seed: 1, variant: authors-weight, target: fnc}
    ts-figer-fnc-1-authors-weight: {method: ts, text: figer, source: fnc, seed: 1, variant: authors-weight, target: fever}
    ts-figer-fever-2-authors-weight: {method: ts, text: figer, source: fever, seed: 2, variant: authors-weight, target: fnc}
    ts-figer-fnc-2-authors-weight: {method: ts, text: figer, source: fnc, seed: 2, variant: authors-weight, target: fever}
    lex-fever-0-bert-base: {method: lex, text: plain, source: fever, seed: 0, variant: bert-base, target: fnc}
    delex-figer-fever-0-bert-base: {method: delex, text: figer, source: fever, seed: 0, variant: bert-base, target: fnc}
    ts-figer-fever-0-bert-base: {method: ts, text: figer, source: fever, seed: 0, variant: bert-base, target: fnc}
    lex-fever-1-bert-base: {method: lex, text: plain, source: fever, seed: 1, variant: bert-base, target: fnc}
    delex-figer-fever-1-bert-base: {method: delex, text: figer, source: fever, seed: 1, variant: bert-base, target: fnc}
    ts-figer-fever-1-bert-base: {method: ts, text: figer, source: fever, seed: 1, variant: bert-base, target: fnc}
    lex-fever-2-bert-base: {method: lex, text: plain, source: fever, seed: 2, variant: bert-base, target: fnc}
    delex-figer-fever-2-bert-base: {method: delex, text: figer, source: fever, seed: 2, variant: bert-base, target: fnc}
    ts-figer-fever-2-bert-base: {method: ts, text: figer, source: fever, seed: 2, variant: bert-base, target: fnc}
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
