import re

import numpy as np

from cardhall.train.big_small import figures
from cardhall.train.big_small.study import WAYS, self_play


def test_no_way_to_play_gains_on_the_solution_and_a_sure_all_in_loses_nothing():
    rounds, payoffs = self_play(games=40, seed=0)
    assert len(payoffs) == np.count_nonzero(rounds.number == 1) == 40
    assert rounds.costs.min() > -0.02
    assert rounds.costs[rounds.sure, WAYS.index("all in on the sure side")].max() < 0.02
    assert rounds.costs[:, WAYS.index("counter's card")].mean() > 0.1


def test_the_study_draws_its_plots_and_prints_its_tables(tmp_path, capsys):
    figures.main(["--out", str(tmp_path), "--games", "40"])
    assert len(list(tmp_path.glob("big-small-*.png"))) == 3
    cost = re.search(
        r"counter's card \| always \| 100.0% \| (\S+) ± (\S+)", capsys.readouterr().out
    )
    assert abs(float(cost[1]) - 0.626) < 2 * float(cost[2]) < 0.2
