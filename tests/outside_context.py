"""A game with a context, in which each arm pays its own θ · context, written as a user would."""

import gymnasium as gym
import numpy as np

from gp_bandit_envs import ArmsEnv, ArmsProblem, Belief, ChangingTruth, vector_entry_point


class Regression(Belief):
    def __init__(self, n_arms, dim, count):
        self.theta = np.zeros((n_arms, count, dim))
        self.cov = np.tile(np.eye(dim), (n_arms, count, 1, 1))
        self.see_context(np.zeros((count, dim)))

    def see_context(self, context):
        self.slope = (self.cov * context[:, None]).sum(axis=3)
        self.mean = (self.theta * context).sum(axis=2)
        self.sd = np.sqrt((self.slope * context).sum(axis=2))

    def update(self, actions, values):
        pulled = actions, np.arange(len(actions))
        gain = self.slope[pulled] / (self.sd[pulled] ** 2 + 1)[:, None]
        self.theta[pulled] += gain * (values - self.mean[pulled])[:, None]
        self.cov[pulled] -= gain[:, :, None] * self.slope[pulled][:, None]

    def draw(self, draws):
        return self.mean + self.sd * draws.normal(len(self.mean)).T


class ContextProblem(ArmsProblem):
    family = "contextual"

    def belief(self, count):
        return Regression(self.n_arms, self.context_size, count)


class ContextTruth(ChangingTruth):
    def draw_state(self, draws):
        shape = self.problem.n_arms, self.problem.context_size
        return draws.normal(shape[0] * shape[1]).reshape(-1, *shape)

    def draw_context(self, state, draws):
        return draws.normal(state.shape[2]) / np.sqrt(state.shape[2])

    def means_of(self, state, context):
        return (state * context[:, None]).sum(axis=2)

    def pay(self, arms, means, draws):
        return means + draws.normal(1)[:, 0]


class ContextEnv(ArmsEnv):
    def __init__(self, n_arms=5, dim=5, horizon=200, observation="posterior", render_mode=None):
        problem = ContextProblem(n_arms=n_arms, context_size=dim, horizon=horizon)
        super().__init__(ContextTruth(problem), observation, render_mode)


gym.register("Context-v0", ContextEnv, vector_entry_point=vector_entry_point(ContextEnv))
