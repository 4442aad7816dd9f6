"""A kernel and a family of arms that the library does not have, written as a user would."""

import gymnasium as gym
import numpy as np
from scipy import stats

from gp_bandit_envs import ArmsEnv, ArmsProblem, ArmsTruth, Belief, Stationary


class Cauchy(Stationary):
    """1/(1 + r²), whose spectrum on a line is Laplace's distribution."""

    def correlation(self, r2):
        return 1 / (1 + r2)

    def frequencies(self, dim, chances):
        return -np.log(chances) if dim == 1 else None


class GammaBelief(Belief):
    def __init__(self, n_arms, count):
        self.shape, self.rate = np.ones((2, n_arms, count))
        self.mean, self.sd = np.ones((2, n_arms, count))

    def update(self, actions, values):
        pulled = actions, np.arange(len(actions))
        self.shape[pulled] += values
        self.rate[pulled] += 1
        self.mean, self.sd = self.shape / self.rate, np.sqrt(self.shape) / self.rate

    def quantile(self, level):
        return stats.gamma.ppf(level, self.shape) / self.rate

    def draw(self, draws):
        return self.quantile(draws.uniform(len(self.mean)).T)


class PoissonProblem(ArmsProblem):
    family = "poisson"

    def belief(self, count):
        return GammaBelief(self.n_arms, count)

    def posterior_mean(self, pulls, sums):
        return (1 + sums) / (1 + pulls)


class PoissonTruth(ArmsTruth):
    def draw_means(self, draws):
        return -np.log(draws.uniform(self.problem.n_arms))

    def pay(self, arms, means, draws):
        return stats.poisson.ppf(draws.uniform(1)[:, 0], means)


class PoissonBanditEnv(ArmsEnv):
    def __init__(self, n_arms=4, horizon=30, observation="posterior", render_mode=None):
        problem = PoissonProblem(n_arms=n_arms, horizon=horizon)
        super().__init__(PoissonTruth(problem), observation, render_mode)


gym.register("PoissonBandit-v0", PoissonBanditEnv)
gym.register("CauchyMax-v0", "gp_bandit_envs:GPMaxBanditEnv", kwargs={"kernel": Cauchy()})
