"""CUDA in bf16, against the CPU in fp32. Nothing here needs the network.

With `-p tests.pretend_device` they run on a pretend device, as test_gpu_check.py does in any suite.
"""

import copy
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, DebertaV2Config

from fvstudy.benchmark.gpu import why_no_gpu
from fvstudy.data.records import Label, Sentence
from fvstudy.dqn.agent import roll_out, train
from fvstudy.dqn.beam import search, set_verifier
from fvstudy.dqn.encoder import (
    ENCODER,
    Vectors,
    encode,
    encoder_accuracy,
    start_encoder,
    train_encoder,
)
from fvstudy.dqn.environment import Environment, action_reward
from fvstudy.dqn.network import QNetwork
from fvstudy.dqn.postprocessing import fit_thresholds, predict
from fvstudy.dqn.settings import PAPER_AGENTS, AgentSettings
from fvstudy.extensions.precise.reader import reader_accuracy, start_reader, train_reader
from fvstudy.extensions.settings import ReaderSettings
from fvstudy.models.classifier import TextClassifier, finetune_classifiers
from fvstudy.models.pretrained import Embedder
from fvstudy.models.runtime import Runtime
from fvstudy.models.settings import RuntimeSettings
from fvstudy.models.shortcuts import FusedDisentangledAttention, take_shortcuts
from fvstudy.scoring.claims import score_fever
from tests.helpers import claim, line, random_vectors, toy_task
from tests.learners import (
    SCHEDULE,
    encoder_settings,
    examples,
    new_encoder,
    random_cases,
    save_encoder,
    tuned_encoder,
    tuned_selector,
    tuned_student,
)

pytestmark = pytest.mark.gpu
SIZES = AgentSettings(
    width=32, heads=2, layers=2, feedforward=32, max_evidence=2, claims_per_rollout=12,
    batch_size=48, learning_rate=0.003, epsilon_decay=30, epochs=12, discount=0.5, dropout=0,
)  # fmt: skip
PRETEND = sys.modules.get("tests.pretend_device")
counts_waits = pytest.mark.skipif(not PRETEND, reason="only the pretend device counts its waits")


@pytest.fixture(autouse=True)
def gpu(pytestconfig):
    if PRETEND:
        return PRETEND.pretend_runtime()
    if cause := why_no_gpu():
        if "gpu" in pytestconfig.getoption("markexpr"):
            pytest.fail(cause, pytrace=False)
        pytest.skip(cause)
    return Runtime.choose(RuntimeSettings(device="cuda", precision="bf16"))


@pytest.fixture(scope="module")
def tiny_deberta(tiny_model, tmp_path_factory):
    """Two layers as in DeBERTa-v3, with heads of its size, which decides CUDA's kernel."""
    folder, tokenizer = (
        tmp_path_factory.mktemp("deberta"),
        AutoTokenizer.from_pretrained(tiny_model),
    )
    config = DebertaV2Config(
        vocab_size=len(tokenizer), hidden_size=128, pooler_hidden_size=128, intermediate_size=32,
        num_hidden_layers=2, num_attention_heads=2, initializer_range=0.1, relative_attention=True,
        position_buckets=12, pos_att_type=["p2c", "c2p"], share_att_key=True,
        position_biased_input=False, norm_rel_ebd="layer_norm",
    )  # fmt: skip
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.mark.skipif(bool(PRETEND), reason="the pretend device is never chosen")
def test_a_gpu_is_chosen_by_default():
    runtime = Runtime.choose(RuntimeSettings())
    assert (runtime.device, runtime.int8) == ("cuda", False)


@pytest.mark.parametrize("length", [7, 67])  # CUDA's kernels pad lengths to multiples of 8
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 0.001), (torch.bfloat16, 0.05)])
def test_our_deberta_attention_gives_the_logits_and_gradients_of_transformers(
    tiny_deberta, gpu, length, dtype, tolerance
):
    stock = AutoModelForSequenceClassification.from_pretrained(tiny_deberta)
    ours = copy.deepcopy(stock).to(gpu.device)
    take_shortcuts(ours)
    assert isinstance(ours.deberta.encoder.layer[0].attention.self, FusedDisentangledAttention)
    torch.manual_seed(0)
    tokens = torch.randint(5, stock.config.vocab_size, (3, length))
    mask = (torch.arange(length) < torch.tensor([[length], [length - 2], [3]])).long()

    def results(model, runtime):
        with runtime.autocast():
            logits = model(tokens.to(runtime.device), mask.to(runtime.device)).logits.float()
        logits[:, 0].sum().backward()
        return {"logits": logits.detach()} | {n: w.grad for n, w in model.named_parameters()}

    found, expected = results(ours, Runtime(gpu.device, dtype)), results(stock, Runtime())
    for name, values in expected.items():
        error = (found[name].cpu() - values).norm() / values.norm()
        assert error < tolerance, name


@counts_waits
def test_a_step_of_deberta_waits_for_the_device_at_most_7_times(tiny_deberta, gpu):
    settings = encoder_settings(tiny_deberta)

    def waits(steps):
        encoder = start_encoder(settings, gpu)
        once = settings.model_copy(update={"evaluations": 1})
        PRETEND.traffic.clear()
        texts = [("yes", "no"), ("yes", "no other")] * 5  # of two lengths, so that some are padded
        targets, order = torch.zeros(10).long(), [*range(settings.batch_size)] * steps
        finetune_classifiers([(encoder, texts)], targets, float, once, 0, None, order=order)
        return PRETEND.traffic.waits.copy()

    waits(3)  # the first batch of each length also sends DeBERTa's positions
    in_two_steps = waits(3) - waits(1)
    assert 0 < in_two_steps.total() <= 2 * 7, in_two_steps


def test_the_encoder_learns_in_mixed_precision_and_then_loads_on_a_cpu(tiny_model, gpu, tmp_path):
    encoder, computed = new_encoder(tiny_model, gpu, batch_size=12), set()
    head = encoder.model.classifier
    head.register_forward_hook(lambda *call: computed.add((call[2].device.type, call[2].dtype)))
    train_encoder(
        encoder, examples(1200, 0), examples(30, 1), encoder_settings(tiny_model, batch_size=12)
    )
    assert (computed, head.weight.dtype) == ({(gpu.device, torch.bfloat16)}, torch.float32)
    save_encoder(encoder, tmp_path / "encoder")
    for runtime in (gpu, Runtime()):
        assert (
            encoder_accuracy(
                TextClassifier.load(tmp_path / "encoder", ENCODER, runtime), examples(60, 2)
            )
            == 1
        )


def test_interrupted_fine_tuning_resumes(tiny_model, gpu, tmp_path, save_every_step):
    data, path = (
        (examples(180, 0), examples(30, 1), encoder_settings(tiny_model)),
        tmp_path / "run/state.safetensors",
    )
    killed, resumed, unbroken = (new_encoder(tiny_model, gpu, dropout=0.1) for _ in range(3))
    steps = []

    def count_steps(model, _):
        steps.extend([model] * model.training)
        if model is killed and len(steps) == 11:
            raise KeyboardInterrupt

    for encoder in (killed, resumed):
        encoder.register_forward_pre_hook(count_steps)
    with pytest.raises(KeyboardInterrupt):
        train_encoder(killed, *data, path)
    curves = train_encoder(resumed, *data, path), train_encoder(unbroken, *data)
    assert steps.count(resumed) == 10
    first, second = ([point["loss"] for point in curve] for curve in curves)
    assert first == pytest.approx(second, abs=0.02)  # CUDA's sums have no fixed order


@pytest.mark.parametrize("tuned", [tuned_encoder, tuned_selector, tuned_student])
def test_fine_tuning_follows_the_cpus_curve(tiny_model, gpu, tuned):
    runtimes = gpu, Runtime()
    first, second = ([point["loss"] for point in tuned(tiny_model, each)[1]] for each in runtimes)
    assert first == pytest.approx(second, abs=0.05)


def test_the_reader_learns(tiny_model, gpu):
    settings = ReaderSettings(model=tiny_model, **SCHEDULE)
    reader = start_reader(settings, gpu)
    words = {claim(Label.SUPPORTS, [0]): "yes", claim(Label.REFUTES, [0]): "no"}
    readings = [(asked, (Sentence(line(0), word),)) for asked, word in words.items()]
    train_reader(reader, readings * 400, readings, settings)
    assert reader_accuracy(reader, readings) == 1


def test_encoding_gives_the_cpus_vectors(tiny_model, gpu, tmp_path):
    save_encoder(new_encoder(tiny_model, Runtime()), tmp_path / "encoder")
    first, second = (
        encode(
            TextClassifier.load(tmp_path / "encoder", ENCODER, each),
            random_cases(300),
            tmp_path / name,
        )
        for name, each in {"gpu": gpu, "cpu": Runtime()}.items()
    )
    np.testing.assert_allclose(first.sentences, second.sentences, atol=0.1)
    np.testing.assert_allclose(first.probabilities, second.probabilities, atol=0.02)


def test_the_embedder_gives_the_cpus_vectors(tiny_model, gpu):
    first, second = (Embedder(tiny_model, 16, each) for each in (gpu, Runtime()))
    texts, spans = ["yes", "no other"], [("no other", 3, 8)]
    torch.testing.assert_close(first.of_texts(texts), second.of_texts(texts), atol=0.02, rtol=0)
    torch.testing.assert_close(first.of_spans(spans), second.of_spans(spans), atol=0.02, rtol=0)


@pytest.mark.parametrize("variant", PAPER_AGENTS)
def test_the_agent_resumes_learns_and_loads_on_a_cpu(variant, gpu, tmp_path, save_every_step):
    """The pretend device is too slow for enough updates to learn, so it makes just a few."""
    claims, sizes = (12, SIZES.model_copy(update={"epochs": 3})) if PRETEND else (120, SIZES)
    (cases, vectors), path = toy_task(claims, 0), tmp_path / "run/state.safetensors"

    def trained(epochs_allowed):
        network, scores = QNetwork(variant, vectors.width, sizes, gpu), iter([0.0] * epochs_allowed)
        train(network, vectors, Environment(cases, 2), action_reward, scores.__next__, 0, path)
        return network

    with pytest.raises(StopIteration):
        trained(1)
    (network := trained(sizes.epochs - 1)).save(tmp_path / "agent")
    dev, dev_vectors = toy_task(60, 1)
    played = roll_out(network, dev_vectors)
    on_cpu = roll_out(QNetwork.load(tmp_path / "agent", sizes, Runtime()), dev_vectors)
    np.testing.assert_allclose(played.q[..., 0], on_cpu.q[..., 0], atol=0.1)
    for each in (played, on_cpu):
        thresholds = fit_thresholds(each.q, [case.claim.label for case in dev])
        predicted = predict(dev, each, thresholds, "peak")
        assert PRETEND or score_fever([case.claim for case in dev], predicted)["fever"] > 0.9


@counts_waits
@pytest.mark.parametrize("variant", PAPER_AGENTS)
def test_an_update_of_the_dqn_waits_at_most_8_times_and_sends_no_vectors(variant, gpu):
    cases, vectors = toy_task(24, 0)[0], random_vectors([4] * 24, width=1024)
    sizes = SIZES.model_copy(update={"epochs": 1, "epsilon_start": 0.05, "target_interval": 2})
    waits, sent = [], []

    def reward(outcome):  # which is called once between two updates
        waits.append(PRETEND.traffic.waits.copy())
        sent.append(PRETEND.traffic.bytes_sent)
        PRETEND.traffic.clear()
        return action_reward(outcome)

    network = QNetwork(variant, vectors.width, sizes, gpu)
    train(network, vectors, Environment(cases, 2), reward, float, 0)
    most = max(waits[1:], key=Counter.total)
    assert 0 < most.total() <= 8, most
    assert max(sent[1:]) < vectors.sentences.nbytes / 20


def test_vectors_that_do_not_fit_on_the_device_give_the_same_q_values(gpu, monkeypatch):
    vectors, network = toy_task(6, 0)[1], QNetwork("T-A", 8, SIZES, gpu)
    expected = roll_out(network, vectors).q
    monkeypatch.setattr(Vectors, "to", lambda vectors, _: vectors)
    np.testing.assert_allclose(roll_out(network, vectors).q, expected, atol=1e-4)


def test_the_network_takes_more_sets_than_one_kernel_can(gpu):
    network, rows = QNetwork("T-T", 8, SIZES, gpu).eval(), 70_000
    vector, first = torch.ones(1, 8, device=gpu.device), torch.zeros(rows, device=gpu.device).long()
    with torch.no_grad():
        q = network(vector, vector, first, first[:, None])
    torch.testing.assert_close(q, q[:1].expand(rows, -1), atol=0.02, rtol=0)


def test_the_beam_scores_sets_as_on_a_cpu(gpu):
    _, vectors = toy_task(12, 0)
    first, second = (
        search(set_verifier(8, SIZES, each, 0), vectors, [4])[4] for each in (gpu, Runtime())
    )
    best = [np.diagonal(beams.probabilities, axis1=1, axis2=3) for beams in (first, second)]
    np.testing.assert_allclose(*best, atol=0.02)
