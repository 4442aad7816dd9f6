"""What a comparison's record says, without its numbers."""

import re

from gp_bandit_agents.benchmark.play import FIRST_DRAWN_SEED
from gp_bandit_agents.benchmark.run.labelled import shown_label
from gp_bandit_agents.common.describe import OPAQUE, restored
from gp_bandit_agents.common.specs import format_settings, spelt_out
from gp_bandit_envs.arrays import Record


def _named(described: object) -> object:
    """With each object in a list as its name."""
    if isinstance(described, list):
        return [_named(item) for item in described]
    return described.get(OPAQUE) if isinstance(described, dict) else described


class Recorded:
    record: Record

    @property
    def title(self) -> str:
        """The environment and the arguments that were set."""
        shown = []
        for flag, name, value in spelt_out(restored(self.record["env_kwargs"])):
            text = format_settings({name: _named(value)})[0]
            text = f"{name}={value.get(OPAQUE)}" if isinstance(value, dict) else text
            text = text if len(text) <= 40 else f"{text[:37]}..."
            shown.append(text if flag == "set" else f"{flag} {text}")
        return str(self.record["env_id"]) + (f" ({', '.join(shown)})" if shown else "")

    @property
    def optimum_is_estimate(self) -> bool:
        """Whether regret is measured against a supremum that a search only estimated."""
        return bool(self.record["optimum_is_estimate"] and self.record["tracks_regret"])

    @property
    def failed(self) -> dict[str, str]:
        """For each entry of a tournament that is not ranked, the reason."""
        return {x: self._discreetly(str(why)) for x, why in self.record.get("failed", {}).items()}

    @property
    def has_secret_seed(self) -> bool:
        rules = self.record.get("tournament")
        return bool(rules and (rules["submitted"] or self.record["seed"] >= FIRST_DRAWN_SEED))

    def _discreetly(self, text: str) -> str:
        """Without a tournament's seed."""
        if not self.has_secret_seed:
            return text
        seed = str(self.record["seed"])
        return re.sub(rf"(?<=seed[= ]){seed}\b" if len(seed) < 7 else seed, "SEED", text)

    def stored_notes(self, label: str) -> list[str]:
        seeds = (agent for agent in self.record["agents"] if shown_label(agent) == label)
        return list(dict.fromkeys(note for seed in seeds for note in seed.get("notes", ())))
