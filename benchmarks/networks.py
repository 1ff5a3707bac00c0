"""Networks against TMVA, PyTorch and ONNX Runtime, all on one thread."""

import itertools
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

import pytmva
from benchmarks.common import (
    Row,
    against_baselines,
    array_loader,
    at_least,
    booking,
    median_seconds,
    one_thread_session,
    reference,
    run_root,
    setup_loader,
    speedup,
    toy,
    train,
)
from pytmva.numerics.roc import RocCurve
from pytmva.predictors.network import Network

BOOKINGS = "MLP", "MLPBFGS", "MLPBNN", "CFMlpANN", "TMlpANN", "DNN_CPU"
TOY_LIMIT = 0.840
CALLS = 100_000

# TMVA is slow, so it runs once. Its time is the one that it reports for training alone.
TMVA_TRAINING = """
import json, runpy, sys
tool = runpy.run_path(sys.argv[1])
print(json.dumps([tool["run"](tool["SETUPS"]["tutorial"], title)[1] for title in sys.argv[2:]]))
"""
TMVA_READER = """
import statistics, sys, timeit
from array import array
from xml.etree import ElementTree
import ROOT

reader, buffers = ROOT.TMVA.Reader("Silent"), []
for variable in ElementTree.parse(sys.argv[1]).iterfind("Variables/Variable"):
    buffers.append(array("f", [0.5]))
    reader.AddVariable(variable.get("Expression"), buffers[-1])
reader.BookMVA("net", sys.argv[1])
times = timeit.repeat('reader.EvaluateMVA("net")', number=20_000, repeat=3, globals=globals())
print(statistics.median(times) / 20_000)
"""


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    yield from against_baselines(BOOKINGS)
    area = train(setup_loader("higgs7"), "MLP").GetROCIntegral()
    yield at_least("MLP with no options on `higgs7`", area, "", 0.765)
    yield from training_against_tmva()
    yield from epochs_against_pytorch()
    yield from large_sample()
    yield from scoring()


def training_against_tmva() -> Iterator[Row]:
    loader, titles = setup_loader("tutorial"), BOOKINGS[:3]
    theirs = run_root(TMVA_TRAINING, reference().parent / "tools" / "tmva_run.py", *titles)
    for title, tmva in zip(titles, theirs, strict=True):
        (ours,) = median_seconds(lambda title=title: train(loader, *booking(title)))
        yield speedup(f"Train {title} on `tutorial`", ours, "TMVA", tmva, 10)


def epochs_against_pytorch() -> Iterator[Row]:
    x, y = toy(50_000)
    x, epochs = quantile_map(x)(x), 3
    loader = array_loader((x, y))
    for widths, target in [((16,), 2), ((64, 64), 2), ((128, 128, 128), 1)]:
        options = (
            f"HiddenLayers={','.join(map(str, widths))}:NeuronType=SiLU:NCycles={epochs}:"
            "BatchSize=512:ValidationFraction=0:VarTransform=None"
        )
        ours, torch = median_seconds(
            lambda options=options: train(loader, "MLP", options),
            lambda widths=widths: pytorch_network(x, y, widths, epochs),
        )
        work = f"One epoch of 50k x 28 events in batches of 512, layers of {widths}"
        yield speedup(work, ours / epochs, "PyTorch", torch / epochs, target)


def large_sample() -> Iterator[Row]:
    """Each runs once, as it takes long. Both times include the map of the inputs."""
    import torch

    (x, y), (test, is_signal) = toy(1_000_000), toy(200_000, seed=1)

    def area(scores: Any) -> float:
        return RocCurve.of(scores, is_signal, np.ones(len(test))).area()

    began = time.perf_counter()
    mapped = quantile_map(x)
    network = pytorch_network(mapped(x), y, (128, 128), 12)
    peer_seconds = time.perf_counter() - began
    peer = area(network(torch.from_numpy(mapped(test))).detach().numpy()[:, 0])

    booked = train(array_loader((x, y)), "MLP")
    ours, work = area(booked.model.predict(test)), "MLP with no options on 1M x 28 events"
    yield at_least(work, ours, f"the limit {TOY_LIMIT:.3f}", TOY_LIMIT - 0.01)
    yield at_least(f"{work}, against 2 x 128 nodes", ours, f"PyTorch {peer:.4f}", max(peer, 0.825))
    yield speedup(f"Train {work}", booked.GetTrainTime(), "PyTorch", peer_seconds, 2)


def scoring() -> Iterator[Row]:
    x, y = toy(200_000, 7)
    loader = array_loader((x[:2000], y[:2000]))
    for layers in "12", "32,32", "64,64":
        model = train(loader, "MLP", f"HiddenLayers={layers}:NCycles=5:VarTransform=None").model
        session = onnx_session(model.predictor)
        np.testing.assert_allclose(session.run(None, {"x0": x})[0][:, 0], model.predict(x), 0, 1e-5)
        for size in len(x), 2000:  # ONNX Runtime is fastest on batches that stay in the cache
            batches = np.split(x, len(x) // size)
            seconds = median_seconds(
                lambda model=model: model.predict(x),
                lambda s=session, batches=batches: [s.run(None, {"x0": b}) for b in batches],
                repeats=5,
            )
            ours, peer = (total / len(x) * 1e9 for total in seconds)
            work = f"Score 200k x 7 events, tanh layers of {layers}"
            yield speedup(work, ours, f"ONNX Runtime, {size:,} a call:", peer, 2, "ns/event")

    factory = pytmva.Factory("job", "Silent")
    booked = [
        factory.BookMethod(loader, booking(t)[0], t, booking(t)[1]) for t in ("MLP", "DNN_CPU")
    ]
    factory.TrainAllMethods()
    for method in booked:
        reader, path = pytmva.Reader(), method.GetWeightFileName()
        for variable in method.model.variables:
            reader.AddVariable(variable.expression, np.full(1, 0.5, np.float32))
        reader.BookMVA("net", path)

        def loop(reader: Any = reader) -> None:
            for _ in range(CALLS):
                reader.EvaluateMVA("net")

        ours, tmva = median_seconds(loop)[0] / CALLS, run_root(TMVA_READER, path)
        work = f"Score one event from Python, {method.title} booking with 7 variables"
        yield speedup(work, ours * 1e6, "TMVA", tmva * 1e6, 5, "µs")


def quantile_map(training: Any) -> Any:
    """Return a function that makes each column normal, from the quantiles of 100k events."""
    shares = (np.arange(1000) + 0.5) / 1000
    knots, normal = np.quantile(training[:100_000], shares, axis=0).T, ndtri(shares)
    return lambda x: np.column_stack(
        [np.interp(column, at, normal) for column, at in zip(x.T, knots, strict=True)]
    ).astype(np.float32)


def pytorch_network(x: Any, y: Any, widths: tuple[int, ...], epochs: int) -> Any:
    """Train SiLU layers by AdamW in one cycle, from tensors, which is faster than a DataLoader."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    hidden = [(nn.Linear(*pair), nn.SiLU()) for pair in itertools.pairwise([x.shape[1], *widths])]
    network = nn.Sequential(*itertools.chain(*hidden), nn.Linear(widths[-1], 1))
    values, targets = torch.from_numpy(x), torch.from_numpy(y.astype(np.float32))[:, None]
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    steps = len(x) // 512
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=epochs * steps)
    for _ in range(epochs):
        for batch in torch.randperm(len(x)).split(512)[:steps]:
            optimiser.zero_grad()
            outputs = network(values[batch])
            nn.functional.binary_cross_entropy_with_logits(outputs, targets[batch]).backward()
            optimiser.step()
            schedule.step()
    return network


def onnx_session(network: Network) -> Any:
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants = [], []
    for i, layer in enumerate(network.layers):
        constants.append(numpy_helper.from_array(layer.weights[:, :-1].T.copy(), f"w{i}"))
        constants.append(numpy_helper.from_array(layer.weights[:, -1].copy(), f"b{i}"))
        function = {"tanh": "Tanh", "linear": "Sigmoid"}[layer.activation]
        nodes.append(helper.make_node("Gemm", [f"x{i}", f"w{i}", f"b{i}"], [f"z{i}"]))
        nodes.append(helper.make_node(function, [f"z{i}"], [f"x{i + 1}"]))
    ends = [
        [helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [None, width])]
        for i, width in [(0, network.n_inputs), (len(network.layers), network.n_outputs)]
    ]
    graph = helper.make_graph(nodes, "network", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return one_thread_session(model)
