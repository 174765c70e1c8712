"""What users stored with version 1 of each format. The files in stored/ were written by it."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
from samples import assert_close

import tinygrad_losses as tl

STORED = Path(__file__).with_name("stored")
X = np.array([[1.0, 2.0]])


def test_a_pickled_model_and_its_optimisers_go_on_training():
    stored = pickle.loads((STORED / "v1.pickle").read_bytes())
    model = stored["model"]
    assert_close(model(X), stored["logits"])
    assert model.extras["functions"][:5] == [tl.softmax, tl.sum, tl.clip, tl.reshape, tl.matmul]
    assert model.extras["mask"].data.tolist() == [True, False]
    assert stored["condition"].steps_to_target == [1] and stored["data"].class_names == ("c",)
    stored["adam"].zero_grad()
    tl.cross_entropy(model(X), [1]).backward()
    stored["adam"].step()
    stored["sgd"].step()
    assert_close(model(X), [[-1.3088044172094278, 1.9961212377245243]])


def test_a_state_dict_loads():
    stored = pickle.loads((STORED / "v1.pickle").read_bytes())
    model = tl.nn.MLP([2, 3, 2])
    model.extras = {"frozen": tl.Tensor([0.0])}
    with np.load(STORED / "v1.npz") as state:
        assert list(state) == list(stored["model"].state_dict())
        model.load_state_dict(state)
    assert_close(model(X), stored["logits"])


def assert_has_the_fields_of(new, old):
    assert type(new) is type(old) or None in (new, old)
    if isinstance(old, dict):
        for key in old:
            assert_has_the_fields_of(new[key], old[key])
    elif isinstance(old, list) and old:
        assert_has_the_fields_of(new[0], old[0])


def test_results_keep_their_fields(tmp_path):
    tl.study.compare(steps=2, seeds=2, progress=False).save(tmp_path)
    new, old = (json.loads(p.read_bytes()) for p in (tmp_path / "results.json", STORED / "v1.json"))
    assert_has_the_fields_of(new, old)


def test_a_model_that_keeps_an_activation_can_be_pickled():
    model = tl.nn.MLP([2, 3, 2], rng=0)
    model.function, model.last = tl.tanh, model(X)
    twin = pickle.loads(pickle.dumps(model))
    assert twin.function is tl.tanh and not twin.last.requires_grad
    assert_close(twin.last, twin(X).data)
    assert list(twin.state_dict()) == list(model.state_dict())


def test_a_deep_copy_has_a_graph_of_its_own():
    x = tl.Tensor(3.0, requires_grad=True)
    for twin, square in [copy.deepcopy((x, x * x)), copy.deepcopy((x * x, x))[::-1]]:
        twin.data[...] = 10
        square.backward()
        assert (twin.grad, x.grad, x.item()) == (6, None, 3)


def test_a_large_pickled_table_can_be_looked_up_and_trained():
    table = pickle.loads(pickle.dumps(tl.nn.Embedding(100, 4, rng=0)))
    before = table.weight.numpy()
    table([3, 3]).sum().backward()
    tl.optim.SGD(table.parameters(), lr=0.5).step()
    assert_close(table.weight.data, before - (np.arange(100) == 3)[:, None])
