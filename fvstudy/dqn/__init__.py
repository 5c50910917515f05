"""Paper 1: a deep Q-network (DQN) that finds a minimal set of evidence sentences for a claim.

Wan et al., "A DQN-based Approach to Finding Precise Evidences for Fact Verification", ACL 2021.

    from fvstudy import dqn

    agent = dqn.train(train, dev, variant="T-A", epochs=6)  # on rows of vectors
    answers = agent.predict(test)
    thresholds = dqn.fit_thresholds(q, labels)  # Algorithm 4, on any Q-values
    labels, sizes = dqn.decide(q, thresholds)  # Algorithm 3

The files, in the paper's order:

  environment.py     states, actions and the reward (section 3.1, Eq. 2)
  encoder.py         the sentence encoder and its cached vectors (section 3.2.1)
  network.py         the Q-network (sections 3.2.2 and 3.2.3, Eqs. 3 to 7)
  agent.py           Double DQN training (Eqs. 8 to 11, Algorithm 1); greedy search (Algorithm 2)
  postprocessing.py  the final prediction (Algorithm 3) and its thresholds (Algorithm 4)
  stopping.py        our repair of Algorithm 3, which can return a second sentence
  method.py          all of those together: `train`, `Agent` and `load`
  rows.py            the claims that those take
  beam.py            a beam-search baseline, after Table 6
  settings.py        the hyperparameters

As in the paper, T, F and N are the labels SUPPORTS, REFUTES and NOT ENOUGH INFO (NEI), and K is the
largest number of evidence sentences. A gold group is one annotated set of sentences that is enough
to verify a claim: the paper's "precise evidence".
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fvstudy.dqn.method import Agent, Answer, load, train
    from fvstudy.dqn.postprocessing import Thresholds, decide, fit_thresholds

__all__ = ["Agent", "Answer", "Thresholds", "decide", "fit_thresholds", "load", "train"]
_POSTPROCESSING = "Thresholds", "decide", "fit_thresholds"


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that reading the settings need not wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module 'fvstudy.dqn' has no attribute '{name}'")
    module = "postprocessing" if name in _POSTPROCESSING else "method"
    return getattr(import_module(f"fvstudy.dqn.{module}"), name)


def __dir__() -> list[str]:
    return __all__
