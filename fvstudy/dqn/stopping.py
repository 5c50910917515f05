"""Our repair of the stopping rule, with which the DQN can return a second sentence.

Under Eq. 2 a Q-value counts the gold sentences that are still to come, so it peaks at the first
step, where Algorithm 3 stops. But each step's own reward can be read back from the Q-values, and
that says whether the step's sentence is gold.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fvstudy.data.records import Label
from fvstudy.dqn.encoder import Vectors
from fvstudy.dqn.postprocessing import F, MarginRule, T, decide, margins
from fvstudy.errors import StudyError

SHARES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)  # to choose from on dev
HIGHEST = 3  # the probabilities of SUPPORTS, and of REFUTES, that stand for a claim


def own_rewards(q: np.ndarray, discount: float) -> np.ndarray:
    """Return the reward that each step expects, from Q-values whose last axis is the steps.

    r_t = q_t - discount * q_(t+1), where the Q-value after an episode's last step is 0.
    """
    following = np.zeros_like(q)
    following[..., :-1] = np.nan_to_num(q[..., 1:])
    return q - discount * following


def by_own_reward(
    q: np.ndarray,
    thresholds: Sequence[float] | None,
    discount: float,
    share: float,
    rule: MarginRule = "peak",
) -> tuple[list[Label], list[int]]:
    """Return each claim's label by Algorithm 3, and its number of sentences by their own rewards.

    After the first sentence, the evidence goes on while a step expects at least a `share` of the
    first step's reward. `discount` is the one that the Q-values were trained with.
    """
    labels, at_peak = decide(q, thresholds, rule)
    rewards = own_rewards(np.asarray(q, float), discount)[np.arange(len(q)), margins(q).side]
    sizes = np.cumprod(rewards >= share * rewards[:, :1], axis=1).sum(1)
    return labels, np.maximum(sizes, np.minimum(at_peak, 1)).tolist()


def probabilities_as_input(vectors: Vectors) -> Vectors:
    """Return the encoder's label probabilities in place of its vectors, which a DQN overfits.

    A sentence is its three probabilities and their logarithms. A claim is the highest probabilities
    of SUPPORTS and of REFUTES among its candidates. The factors bring them all to a similar scale.
    """
    p = np.asarray(vectors.probabilities, np.float32)
    if np.isnan(p).any():
        raise StudyError(
            'this DQN reads "probabilities" [sentences, labels]; give them in each row'
        )
    claims = np.zeros((len(vectors), HIGHEST, 2), np.float32)
    for claim, highest in enumerate(claims):
        found = np.sort(p[vectors.rows(claim)][:, [T, F]], axis=0)[-HIGHEST:]
        highest[HIGHEST - len(found) :] = found
    sentences = np.hstack([p, np.log(p + 1e-4) / 4])
    return Vectors(3 * claims.reshape(-1, 2 * HIGHEST), 3 * sentences, p, vectors.offsets)


def stop_rule(share: float = 0.5, discount: float = 0.5) -> dict[str, Any]:
    """Return the keywords of `train` and `load` for the study's system T-A/stop-rule.

    It keeps the paper's reward. A lower discount leaves less of the later steps' error in a step's
    own reward, and so few inputs need only a small network.
    """
    return {
        "decide": partial(by_own_reward, discount=discount, share=share),
        "discount": discount,
        "inputs": probabilities_as_input,
        "width": 32, "layers": 1, "heads": 4, "feedforward": 64, "dropout": 0,
        "learning_rate": 0.002,
    }  # fmt: skip
