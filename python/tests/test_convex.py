import copy
import pickle

import numpy as np
import pytest

import noworse
from noworse import bandit, convex

CUBE = convex.Domain.cube(2, -1.0, 1.0)


class Bowl:
    def __init__(self, centre):
        self.centre = np.array(centre)

    def value(self, point):
        return 0.1 + ((point - self.centre) ** 2).sum()

    def gradient(self, point):
        return 2 * (point - self.centre)


class Descent:
    def __init__(self):
        self.domain, self.point = CUBE, np.zeros(2)

    def update(self, gradient):
        self.point = self.domain.project(self.point - 0.125 * gradient)


def play(player, centres):
    return [player.play(Bowl(centre)) for centre in centres]


def projection(learner):
    return convex.ConservativeProjection(learner, [-0.5, 0.5], alpha=0.05, gradient_bound=6.0)


PLAYERS = {
    "ogd": lambda: projection(convex.OGD(CUBE, gradient_bound=6.0)),
    "adagrad": lambda: projection(convex.AdaGrad(CUBE, 0.5, start=[1, 1])),
    "newton": lambda: projection(convex.OnlineNewton(CUBE, exp_concavity=0.1, gradient_bound=6)),
    "python": lambda: projection(Descent()),
    "switching": lambda: convex.ConservativeSwitching(
        Descent(), [-0.5, 0.5], alpha=0.05, max_loss=8.1
    ),
    "crdg": lambda: convex.CRDG(CUBE, [-0.5, 0.5], alpha=0.05, gradient_bound=6.0, mu=0.1),
}


@pytest.mark.parametrize("name", PLAYERS)
def test_conservative_players_gain_and_keep_the_promise(name, keeps_promise):
    player, centres = PLAYERS[name](), [[0.5, -0.5]] * 300 + [[-0.5, 0.5]] * 50
    losses = play(player, centres)
    defaults = [Bowl(centre).value(np.array([-0.5, 0.5])) for centre in centres]
    assert keeps_promise(losses, defaults, alpha=0.05) and sum(losses) < sum(defaults)
    assert player.summary["loss"] == pytest.approx(sum(losses))
    copies = [copy.deepcopy(player), pickle.loads(pickle.dumps(player))]
    expected = play(player, centres[:20])
    assert all(play(each, centres[:20]) == expected for each in copies)


def test_a_learner_in_python_plays_as_the_built_in_one():
    ours, built_in = projection(Descent()), projection(convex.OGD(CUBE, 0.125, decay=False))
    centres = np.random.default_rng(8).uniform(-1, 1, (200, 2))
    assert play(ours, centres) == pytest.approx(play(built_in, centres))
    assert ours.learner.point == pytest.approx(built_in.learner.point)


def test_other_learners_move_downhill():
    for learner in (
        convex.ExponentiatedGradient(2, gradient_bound=1.0),
        convex.ScaleDirection(convex.Domain.space(2), 1.0),
        convex.RewardDoubling(2, 1.0),
    ):
        for _ in range(20):
            learner.update([0.5, -0.5])
        assert learner.point[0] < learner.point[1]


def test_an_exception_in_a_loss_passes_through_and_changes_nothing():
    player = PLAYERS["ogd"]()
    play(player, [[0.5, 0.5]] * 3)
    before = pickle.dumps(player)
    with pytest.raises(ZeroDivisionError):
        player.play(lambda x: 1.0, lambda x: 1 // 0)
    with pytest.raises(noworse.InputError, match="length 2"):
        player.play(lambda x: 1.0, lambda x: [1.0])
    with pytest.raises(noworse.StateError, match="another call"):
        player.play(lambda x: player.point[0], lambda x: x)
    assert pickle.dumps(player) == before


def test_an_untrue_bound_is_reported():
    player = PLAYERS["ogd"]()
    with pytest.warns(convex.BreachWarning, match="gradient"):
        for _ in range(2):
            player.play(lambda x: 100 + 50 * x[0], lambda x: [50, 0])


@pytest.mark.parametrize("kind", [bandit.LinearBandit, bandit.ConvexBandit])
def test_bandits(kind):
    player, slope = kind(bandit.Domain.space(2), 1.0, 2000, seed=3), np.array([0.6, -0.8])
    with pytest.raises(noworse.StateError):
        player.tell(0.0)
    total = sum(player.play(lambda x: x @ slope) for _ in range(2000))
    assert total <= player.regret_bound(0.0) and player.clipped == 0
    assert pickle.loads(pickle.dumps(player)).ask().tolist() == player.ask().tolist()
