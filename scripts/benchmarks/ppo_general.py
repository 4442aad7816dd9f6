"""`ppo-general` beside the strongest rules: scripts/benchmark ppo_general [FAMILY ...]"""

import sys
from typing import Any

from gp_bandit_agents import compare

# Each game's arms, horizon, noise and episodes.
GAUSSIAN = [
    (10, 100, 1, 20_000), (2, 100, 1, 20_000), (5, 20, 1, 20_000), (25, 50, 0.5, 10_000),
    (10, 100, 2.5, 10_000), (100, 200, 1, 2000), (10, 1000, 1, 3000),
]  # fmt: skip
# Training leaves out the length scale 0.15, and in two dimensions 0.06 is below its range.
GP = [
    {"dim": 2, "horizon": 25, "lengthscale": 0.1},
    {"dim": 2, "horizon": 20, "lengthscale": 0.15},
    {"dim": 1, "horizon": 5, "lengthscale": 0.15},
    {"dim": 2, "horizon": 25, "lengthscale": 0.06},
    {},
]


def show(env_id: str, game: dict[str, Any], rivals: list[str], episodes: int) -> None:
    is_arms = env_id != "GPMaxBandit-v0"
    results = compare(
        env_id,
        ["ppo-general", *rivals],
        episodes=episodes,
        env_kwargs=game,
        expected_regret=is_arms,
    )
    cells = []
    for rival in rivals:
        table = results.summary_table(rival, "expected_regret" if is_arms else None)
        own, theirs = table.loc["ppo-general"], table["mean"][rival]
        half = (own["diff_high"] - own["diff"]) / theirs
        cells.append(f"{own['mean'] / theirs:.3f} ± {half:.3f} of {rival}'s {theirs:.4g}")
    reward = results.summary_table(measure="total_reward")["mean"]["ppo-general"]
    print(
        f"{results.title}, {episodes:,} episodes: {', '.join(cells)}; reward {reward:.2f}",
        flush=True,
    )


if __name__ == "__main__":
    families = sys.argv[1:] or ["gaussian", "bernoulli", "gp"]
    for arms, horizon, noise, episodes in GAUSSIAN * ("gaussian" in families):
        game = {"n_arms": arms, "horizon": horizon, "noise_sd": noise}
        show("GaussianBandit-v0", game, ["gittins"], episodes)
    if "bernoulli" in families:
        show("BernoulliBandit-v0", {}, ["gittins"], 20_000)
    for settings in GP * ("gp" in families):
        show(
            "GPMaxBandit-v0",
            settings,
            ["ei", "horizon-ei"],
            2000 if settings.get("dim") == 2 else 5000,
        )
