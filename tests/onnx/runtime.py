"""Scores from ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime

import pytmva


def onnx_scores(model, events):
    """Export a model, check the graph against the standard, and run it."""
    proto = pytmva.to_onnx(model)
    onnx.checker.check_model(proto, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    (scores,) = session.run(["scores"], {"variables": np.float32(events)})
    assert (scores.dtype, scores.shape) == (np.float32, (len(events), model.predictor.n_outputs))
    return scores


def assert_same_scores(model, events):
    scores = onnx_scores(model, events)
    expected = model.predict(events).reshape(scores.shape)
    np.testing.assert_allclose(scores, expected, rtol=1e-5, atol=1e-5, err_msg=model.title)
