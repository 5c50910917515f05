import pytest
import torch
from torch import nn

from fvstudy.dqn.encoder import ENCODER, start_encoder
from fvstudy.dqn.settings import FinetuneSettings
from fvstudy.models.classifier import TextClassifier
from fvstudy.models.int8 import Int8Linear, in_int8
from fvstudy.models.runtime import Runtime
from fvstudy.models.settings import RuntimeSettings

needs_avx2 = pytest.mark.skipif(not torch.cpu._is_avx2_supported(), reason="int8 needs AVX2")


@needs_avx2
def test_each_token_is_rounded_on_its_own_scale():
    linear = nn.Linear(2, 1)
    linear.load_state_dict({"weight": torch.tensor([[63.0, 2.4]]), "bias": torch.tensor([0.5])})
    tokens = torch.tensor([[[-127.0, 3.3], [0.0127, 0.0001], [0.0, 0.0]]])
    expected = [-127 * 63 + 2 * 3 + 0.5, (127 * 63 + 2 * 1) / 10_000 + 0.5, 0.5]
    assert Int8Linear(linear.weight, linear.bias)(tokens)[0, :, 0].tolist() == pytest.approx(
        expected
    )


@needs_avx2
def test_the_largest_products_do_not_overflow():
    linear = nn.Linear(64, 16, bias=False)
    nn.init.ones_(linear.weight)
    assert torch.allclose(
        Int8Linear(linear.weight, linear.bias)(torch.ones(8, 64)), torch.tensor(64.0)
    )


@needs_avx2
@pytest.mark.parametrize(("width", "rounded"), [(256, 4), (64, 0)])
def test_a_training_networks_wide_layers_are_rounded_only_within_the_block(width, rounded):
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(width, 4, 2 * width, batch_first=True).eval()
    states, products = torch.randn(5, 3, width), []
    exact = layer(states)
    hook = nn.modules.module.register_module_forward_hook(
        lambda module, *_: products.append(type(module))
    )
    with hook, in_int8(layer):
        error = (layer(states) - exact).abs().max()
    assert products.count(Int8Linear) == rounded
    assert (1e-4 < error < 0.1) if rounded else error < 1e-5
    assert torch.equal(layer(states), exact)
    assert torch.backends.mha.get_fastpath_enabled()


@needs_avx2
def test_an_encoder_is_rounded_for_inference(tiny_model, tmp_path):
    settings = FinetuneSettings(
        model=tiny_model, max_tokens=16, examples=1, batch_size=1, learning_rate=1
    )
    encoder, texts = start_encoder(settings, Runtime()), [("yes", "no other"), ("no", "e")]
    encoder.save(tmp_path / "encoder", ENCODER, settings)
    loaded = TextClassifier.load(tmp_path / "encoder", ENCODER, Runtime(int8=True))
    error = loaded.probabilities(texts) - encoder.probabilities(texts)
    assert 0 < abs(error).max() < 0.02


@pytest.mark.parametrize(
    ("setting", "bf16", "avx2", "chosen"),
    [
        ("auto", True, True, "bf16"),
        ("auto", False, True, "int8"),
        ("auto", False, False, "fp32"),
        ("fp32", True, True, "fp32"),
        ("bf16", False, True, "bf16"),
    ],
)
def test_auto_takes_what_the_processor_has(monkeypatch, setting, bf16, avx2, chosen):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bf16)
    monkeypatch.setattr(torch.cpu, "_is_avx2_supported", lambda: avx2)
    assert Runtime.choose(RuntimeSettings(device="cpu", precision=setting)).precision == chosen


def test_torch_has_the_private_calls_that_its_pin_is_for():
    assert "2.11" <= torch.__version__ < "2.14", "try the calls, and then move the pin"
    assert {type(torch.cpu._is_avx2_supported()), type(torch.cpu._is_avx512_bf16_supported())} == {
        bool
    }
    if torch.cpu._is_avx2_supported():
        assert Int8Linear(torch.rand(3, 4))(torch.ones(2, 4)).shape == (2, 3)


@pytest.mark.parametrize(
    ("cuda", "mps", "setting", "device"),
    [(False, True, "auto", "mps"), (False, True, "cpu", "cpu"), (False, False, "auto", "cpu")],
)
def test_apples_gpu_is_used_where_it_is_there(monkeypatch, cuda, mps, setting, device):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    runtime = Runtime.choose(RuntimeSettings(device=setting))
    assert runtime.device == device
    assert device == "cpu" or runtime.precision == "fp32"
