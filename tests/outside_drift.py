"""A game whose means drift, with its Kalman belief, written as a user would."""

import gymnasium as gym
import numpy as np

from gp_bandit_envs import ArmsEnv, ArmsProblem, Belief, ChangingTruth, vector_entry_point

DRIFT = 0.01


class Kalman(Belief):
    def __init__(self, n_arms, count):
        self.mean, self.sd = np.zeros((n_arms, count)), np.ones((n_arms, count))

    def update(self, actions, values):
        pulled = actions, np.arange(len(actions))
        gain = self.sd[pulled] ** 2 / (self.sd[pulled] ** 2 + 1)
        self.mean[pulled] += gain * (values - self.mean[pulled])
        self.sd[pulled] = np.sqrt(gain)

    def end_round(self):
        self.mean *= np.sqrt(1 - DRIFT)
        self.sd = np.sqrt((1 - DRIFT) * self.sd**2 + DRIFT)

    def draw(self, draws):
        return self.mean + self.sd * draws.normal(len(self.mean)).T


class DriftProblem(ArmsProblem):
    family = "drifting"

    def belief(self, count):
        return Kalman(self.n_arms, count)


class DriftTruth(ChangingTruth):
    def draw_state(self, draws):
        return draws.normal(self.problem.n_arms)

    def next_state(self, state, t, draws):
        return np.sqrt(1 - DRIFT) * state + np.sqrt(DRIFT) * draws.normal(self.problem.n_arms)

    def pay(self, arms, means, draws):
        return means + draws.normal(1)[:, 0]


class DriftEnv(ArmsEnv):
    def __init__(self, n_arms=10, horizon=500, observation="posterior", render_mode=None):
        truth = DriftTruth(DriftProblem(n_arms=n_arms, horizon=horizon))
        super().__init__(truth, observation, render_mode)


gym.register("Drift-v0", DriftEnv, vector_entry_point=vector_entry_point(DriftEnv))
