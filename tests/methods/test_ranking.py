import pickle

import numpy as np

from pytmva.methods.base import Ranking


def test_a_costly_ranking_is_worked_out_once_and_only_when_it_is_used():
    calls = []
    ranking = Ranking("loss", lambda: calls.append(1) or np.array([1.0, 2.0]))
    assert not calls
    copy = pickle.loads(pickle.dumps(ranking))  # noqa: S301
    assert copy.scores.tolist() == ranking.scores.tolist() == [1, 2]
    assert calls == [1]
