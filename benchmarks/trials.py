"""Simulated trials: false alarms, power, and what `--next` earns."""

import numpy as np
import polars as pl

import sortal

ARMS = ["a", "b", "c"]
FLAT = np.full((8, 3), 0.1)
OWN = FLAT + 0.08 * (np.arange(8)[:, None] % 3 == np.arange(3))
UNEVEN = [0.8, 0.15, 0.05]
TRIALS, CAMPAIGNS = 1_000, 50


def people(rng, rows):
    return pl.DataFrame({"group": rng.integers(8, size=rows)})


def played(rng, rows, rates, amounts=False):
    chances = rates[rows["group"], rows["arm"].replace_strict(ARMS, range(3))]
    bought = rng.random(rows.height) < chances
    return rows.with_columns(y=bought * rng.lognormal(3, 1, rows.height) if amounts else bought)


def share_that_helps(rates, rows=6_000, odds=None, amounts=False):
    rng, helps = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        assigned = people(rng, rows).with_columns(arm=rng.choice(ARMS, rows, p=odds))
        results = played(rng, assigned, rates, amounts)
        helps += sortal.trial(results, "group", "arm", "y").summary["helps"]
    return helps / TRIALS


def campaign(rates, seed):
    """Play an even wave and four by `--next`. Return what those four earn, and the analysis."""
    rng = np.random.default_rng([seed, 1])
    plan = sortal.trial(people(rng, 2_000), "group", plan=True, arms=ARMS, seed=seed)
    rows = played(rng, plan.rows, rates)
    for _ in range(4):
        wave = sortal.trial(rows, "group", "arm", "y", next=people(rng, 2_000), seed=seed)
        rows = pl.concat([rows, played(rng, wave.rows, rates)])
    summary = sortal.trial(rows, "group", "arm", "y").summary
    return rows["y"][2_000:].mean(), summary["gain"], summary["helps"]


def main():
    cases = {
        "no differences": (FLAT,),
        "no differences, 600 rows": (FLAT, 600),
        "one arm best for all": (FLAT + np.array([0, 0, 0.02]),),
        "uneven arms": (FLAT, 6_000, UNEVEN),
        "uneven arms, amounts": (FLAT, 6_000, UNEVEN, True),
        "each segment's own arm": (OWN,),
    }
    for name, case in cases.items():
        print(f"{name}: helps in {share_that_helps(*case):.1%}", flush=True)
    for name, rates, times in (("own arms", OWN, CAMPAIGNS), ("no differences", FLAT, 200)):
        earned, gain, helps = np.mean([campaign(rates, seed) for seed in range(times)], axis=0)
        print(
            f"waves, {name}: earn {earned:.1%} against {rates.mean():.1%} for an even split; "
            f"gain {gain:.4f}, helps in {helps:.1%}"
        )


if __name__ == "__main__":
    main()
