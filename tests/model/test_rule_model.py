import numpy as np
import polars as pl

from sortal.model import rules
from sortal.table.values.read_options import ParseLocale


def test_suggestions_are_those_of_trying_every_rule_in_turn(monkeypatch):
    monkeypatch.setattr(rules, "CELLS", 500)
    rng, items = np.random.default_rng(0), tuple("abcdefgh")
    sides = np.array([rng.choice(8, 3, replace=False) for _ in range(25)])
    sides[::3, 1] = -1
    confidences = np.linspace(0.9, 0.1, 25)
    model = rules.RuleModel(
        items, sides[:, :2], sides[:, 2], confidences, None, None, (), ParseLocale()
    )
    baskets = [[item for item in (*items, "z") if rng.random() < 0.3] for _ in range(80)]

    def expected(basket):
        fired = [
            (items[right], confidence)
            for (*left, right), confidence in zip(sides, confidences, strict=True)
            if all(items[at] in basket for at in left if at >= 0) and items[right] not in basket
        ]
        names = list(dict.fromkeys(name for name, _ in fired))[:3]
        return (", ".join(names), fired[0][1]) if fired else (None, None)

    assert model.apply(pl.Series(baskets)).rows() == list(map(expected, baskets))
