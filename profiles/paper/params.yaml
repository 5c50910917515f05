# The paper profile: all the data, with the papers' models and settings. It needs a GPU.
# docs/settings.md explains each setting.
profile: paper
root: ../..

runtime:
  device: auto
  precision: auto

data:
  folder: input

retrieve:
  pages: 7
  sentences: null
  agent_claims: null
  encoder_claims: null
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

pairs:
  train: null
  dev: null
  test: null
  article_words: 110
  seed: 0

mask:
  ner_model: dslim/bert-base-NER
  dates_and_ordinals: true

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

grid:
  agents: [T-A]
  agent_seeds: [0]
  schemes: [oa-ner]
  classifiers:
    lex-fever-0: {method: lex, text: plain, source: fever, seed: 0}
    delex-oa-ner-fever-0: {method: delex, text: oa-ner, source: fever, seed: 0}
    ts-oa-ner-fever-0: {method: ts, text: oa-ner, source: fever, seed: 0}
    lex-fnc-0: {method: lex, text: plain, source: fnc, seed: 0}
    delex-oa-ner-fnc-0: {method: delex, text: oa-ner, source: fnc, seed: 0}
    ts-oa-ner-fnc-0: {method: ts, text: oa-ner, source: fnc, seed: 0}
