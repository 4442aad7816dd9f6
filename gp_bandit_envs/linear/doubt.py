"""A regression that allows for larger weights, and for more noise, than the stated ones."""

import numpy as np

from gp_bandit_envs.arrays import Floats, Observations
from gp_bandit_envs.core.mixture import ArmsMixture, Evidence, Rival
from gp_bandit_envs.linear.belief import Regression

# The stated model comes first. None is quieter, since a calm start rules out no rare large reward.
MODELS = [Rival(1), Rival(2, spread=3), Rival(1, spread=3, noise=3), Rival(1, spread=30, noise=10)]


class DoubtingRegression(ArmsMixture[Regression]):
    def __init__(self, parts: list[Regression], doubt: float) -> None:
        self.parts, self.repeats_pay = parts, parts[0].repeats_pay
        self.evidence = Evidence.doubting(MODELS, doubt, parts[0].mean.shape[1])
        self.mix()
        if not self.repeats_pay:
            self.gittins_bonus = None  # type: ignore[assignment, method-assign]

    def see_context(self, context: Observations) -> None:
        for part in self.parts:
            part.see_context(context)
        self.mix()

    def end_round(self) -> None:
        for part in self.parts:
            part.end_round()

    def log_knowledge_gradient(self) -> Floats:
        """The average of the models' own."""
        logs = np.array([part.log_knowledge_gradient() for part in self.parts])
        return np.asarray(np.logaddexp.reduce(np.log(self.evidence.weights[:, None]) + logs))

    def rise_per_pull(self, most: int | Floats) -> Floats:
        return super().rise_per_pull(most) if self.repeats_pay else self.knowledge_gradient()
