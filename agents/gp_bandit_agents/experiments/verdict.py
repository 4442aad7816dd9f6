"""Which alternative is best and how sure that is, under the model that the data call for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from gp_bandit_agents.experiments.blocks import EACH_ROW, within
from gp_bandit_agents.experiments.groupings import found_blocks
from gp_bandit_agents.experiments.noise import contradiction, pooled_noise
from gp_bandit_agents.experiments.odds import odds
from gp_bandit_agents.experiments.posterior import Posterior, of_counts, of_values
from gp_bandit_agents.experiments.priors import Prior
from gp_bandit_agents.experiments.rates import is_of_rates
from gp_bandit_agents.experiments.tally import Rows, Tally
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.sheets.headers import key


@dataclass(frozen=True)
class Verdict:
    """`order` ranks the alternatives, best first."""

    counts: Ints
    posterior: Posterior
    order: Ints
    chances: Floats
    losses: Floats
    stop: bool | None
    noise_sd: float | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Question:
    rows: Rows
    prior: Prior | None
    noise_sd: float | None
    sign: float
    tolerance: float | None

    @property
    def _is_about_rates(self) -> bool:
        rows, is_bare = self.rows, self.noise_sd is None and is_of_rates(self.prior)
        are_outcomes = rows.layout == "rows" and is_bare and (rows.sums == (rows.sums > 0)).all()
        return rows.layout == "counts" or bool(are_outcomes)

    def _model(self, data: Tally) -> tuple[Posterior, float | None, list[str]]:
        if self._is_about_rates:
            if self.noise_sd is not None:
                raise ValueError("Counts take no --noise-sd, since a rate sets its own noise.")
            return of_counts(self.prior, data, self.sign), None, []
        notes = []
        if self.noise_sd is not None:
            if (why := contradiction(self.noise_sd, data.squares, data.freedom)) is None:
                return of_values(self.prior, data, self.noise_sd, self.sign), self.noise_sd, []
            notes.append(why)
        noise_sd = pooled_noise(data)
        posterior = of_values(self.prior, data, None, self.sign)
        span = " to ".join(dict.fromkeys(f"{x(posterior.noise):.3g}" for x in (np.min, np.max)))
        notes.append(
            f"Each alternative's noise sd is estimated from repeats, at {span}. p_best and "
            "expected_loss allow for the error of that."
        )
        return posterior, noise_sd, notes

    def verdict(self, data: Tally) -> Verdict:
        posterior, noise_sd, notes = self._model(data)
        # Two leaders often tie. The better-looking one goes first, whatever the order of the rows.
        order = np.lexsort((np.array(self.rows.names), -posterior.mean))
        chances, losses = odds(posterior, order)
        stop = None if self.tolerance is None else bool(losses[order[0]] <= self.tolerance)
        return Verdict(data.counts, posterior, order, chances, losses, stop, noise_sd, (*notes,))

    def disagree(self, before: Tally, after: Tally) -> bool:
        """On the best, on the stop, or by half a standard error on the leader's chance."""
        one, other = self.verdict(before), self.verdict(after)
        sure = [ndtri(x.chances[x.order[0]].clip(1e-3, 1 - 1e-3)) for x in (one, other)]
        is_same = (one.order[0], one.stop) == (other.order[0], other.stop)
        return not is_same or bool(abs(sure[0] - sure[1]) > 0.5)


def judged(question: Question, blocks: Sequence[str] | None) -> Verdict:
    """Within the groups of these columns, or with None, of any that matter."""
    rows, why = question.rows, ""
    if blocks is None and rows.is_paired:
        blocks = [EACH_ROW]
    if blocks is None:
        titles, data = found_blocks(rows, question.sign, question.disagree)
        why = ", because that changes the verdict"
    else:
        known = {key(title): title for title in rows.others}
        for title in (x for x in blocks if key(x) not in known and len(rows.sums)):
            raise ValueError(f"The column {title!r} cannot be a block, since it has another use.")
        titles = [known[key(title)] for title in blocks if key(title) in known]
        data = within(rows, titles, question.sign)
    verdict = question.verdict(data)
    note = f"Alternatives are compared within each {' and '.join(titles)}{why}. --no-block pools."
    return replace(verdict, notes=(note,) * bool(titles) + verdict.notes)
