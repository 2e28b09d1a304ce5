"""The networks' shapes, and their shortcuts against plain PyTorch."""

import pytest
import torch
from torch import nn

from benchmarks import plain
from roadsigns.models import cnn, lenet, mlp
from roadsigns.models.signnet import layers
from roadsigns.models.signnet.locator import Locator
from roadsigns.models.signnet.network import Body, Reader
from roadsigns.models.signnet.pretrained import load_pretrained
from roadsigns.training import network
from roadsigns.training.pooled import Pooled


def layer_shapes(model, example):
    shapes = []
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear | nn.MaxPool2d):
            layer.register_forward_hook(lambda _, __, output: shapes.append(tuple(output.shape[1:])))
    model.eval()(example)
    return shapes


@pytest.mark.parametrize("color", ["rgb", "gray"])
def test_network_shapes_follow_the_recipes(color):
    images = torch.zeros(2, 200, 200, 3, dtype=torch.uint8)
    pixels = network.Pixels(color, images)
    shapes = layer_shapes(cnn.build(pixels, 200, 20, 0.5), images)
    assert [shapes[at] for at in (1, 3, 5, 6, 7)] == [
        (16, 100, 100),
        (32, 50, 50),
        (64, 25, 25),
        (256,),
        (20,),
    ]
    assert layer_shapes(lenet.build(pixels, 43, 0.35), images[:, :32, :32]) == [
        (3, 32, 32), (16, 30, 30), (32, 28, 28), (32, 14, 14), (64, 12, 12), (64, 6, 6),
        (256,), (128,), (43,),
    ]  # fmt: skip


def test_our_lenet_computes_what_the_plain_one_does():
    images = torch.randint(256, (4, 32, 32, 3), dtype=torch.uint8)
    ours, theirs = lenet.build(network.Pixels("rgb", images), 43, 0.35).eval(), plain.lenet().eval()
    with torch.no_grad():
        for source, target in zip(ours.parameters(), theirs.parameters(), strict=True):
            flattened = source.shape == (256, 2304)
            target.copy_(source.view(256, 36, 64).transpose(1, 2).flatten(1) if flattened else source)
        planes = images.permute(0, 3, 1, 2).float()
        standard = (planes - planes.mean((0, 2, 3), True)) / planes.std((0, 2, 3), False, True)
        torch.testing.assert_close(ours(images), theirs(standard))


@pytest.mark.parametrize("color", ["rgb", "gray"])
def test_lenets_shortcuts_in_training_change_no_answer(color):
    images = torch.randint(256, (4, 32, 32, 3), dtype=torch.uint8)
    model = lenet.build(network.Pixels(color, images), 43, dropout=0)
    torch.testing.assert_close(model.train()(images), model.eval()(images))


@pytest.mark.parametrize("color", ["rgb", "gray"])
def test_a_light_reader_starts_with_the_full_ones_first_layers(color):
    full, light = (Body(Locator(color, 48), [Reader(color, 32, 32, light)]) for light in (False, True))
    last = light.readers[0].layers[3][0].weight.clone()
    load_pretrained(full, color, only_front=False)
    load_pretrained(light, color, only_front=True)
    for part in ("locator", "readers.0.transformer", "readers.0.layers.0", "readers.0.layers.1.0"):
        torch.testing.assert_close(*(body.get_submodule(part).state_dict() for body in (light, full)))
    assert torch.equal(light.readers[0].layers[3][0].weight, last)


def gradients(model, inputs):
    outputs = model(inputs)
    weights = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(0))
    return outputs, torch.autograd.grad((outputs * weights).sum(), [inputs, *model.parameters()])


@pytest.mark.parametrize("seed", range(12))
def test_the_sparse_backward_pass_equals_torchs(seed):
    torch.manual_seed(seed)
    count, outputs, height, width = torch.randint(1, 20, (4,)).tolist()
    inputs = [1, 3, 5, 16, 32, 59][seed // 2]  # so that each width of vector is used
    layer = nn.Conv2d(inputs, outputs, 3 + seed % 2 * 2, padding=seed % 3, bias=seed < 6)
    planes = torch.randn(count, inputs, height + 5, width + 5, requires_grad=True)
    plain_layers = nn.Sequential(layer, nn.ReLU(), nn.MaxPool2d(2))
    torch.testing.assert_close(
        gradients(Pooled(layer, nn.ReLU()), planes), gradients(plain_layers, planes), atol=1e-4, rtol=1e-4
    )


def test_lenets_shortcuts_in_training_leave_its_gradients_alone():
    torch.manual_seed(0)
    model, images = lenet.build(network.Contrast("rgb"), 5, 0), torch.rand(3, 32, 32, 3, requires_grad=True)
    torch.testing.assert_close(gradients(model.train(), images), gradients(model.eval(), images))


def test_the_small_map_convolution_equals_torch():
    layer, maps = layers.convolution(5, 7)[0], torch.randn(3, 5, 4, 4)
    torch.testing.assert_close(layer(maps), nn.functional.conv2d(maps, layer.weight))


def test_mlp_widths_worked_by_hand():
    assert mlp.hidden_widths(492, 20) == [164, 54]
    assert mlp.hidden_widths(96, 20) == [40]
