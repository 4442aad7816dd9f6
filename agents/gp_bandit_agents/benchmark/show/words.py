"""What was played, what its measure means and who won, in sentences for a newcomer."""

import math

from gp_bandit_agents.benchmark.show.statistics import Statistics
from gp_bandit_agents.benchmark.show.tables import with_interval
from gp_bandit_envs.arrays import Record

_MEASURES = {
    "total": "Regret is how much less an agent earns than one that always makes the best play.",
    "best": "Regret is how far the best point that an agent tried falls short of the true best.",
    "choice": "Regret is how far what looks best at the end falls short of the true best.",
}


def _count(arguments: Record, name: str, stated: object) -> str:
    if name in (arguments.get("vary") or ()):
        return "a varying number of"
    return f"{stated:,}" if isinstance(stated, int) else "the"


def _moves(env_id: str, arguments: Record) -> str:
    """By the arguments and not the id, which may be one that a user registered."""
    means = arguments.get("means") or next(iter(arguments.get("phases") or ()), None)
    stated = len(means) if isinstance(means, list) else None if means else arguments.get("n_arms")
    arms = _count(arguments, "n_arms", stated)
    drawn = [*(arguments.get("vary") or ()), *(arguments.get("truth") or ())]
    noise = ", with noise" * bool(arguments.get("noise_sd") or "noise_sd" in drawn)
    if "wheel_radius" in arguments:
        return "sees a context, pulls an arm, and is paid what that arm is worth in that context"
    if "features" in arguments:
        return f"pulls an arm, and is paid a hidden linear function of that arm's features{noise}"
    if "table" in arguments:
        return f"picks a row of a table of real measurements, and sees its {arguments.get('value')}"
    if "n_items" in arguments:
        return (
            f"picks {arguments.get('subset_size')} of {arguments['n_items']} items, and is paid "
            f"the sum of their hidden values{noise}"
        )
    if "kernel" in arguments:
        if arguments.get("function"):
            return f"picks a point, and sees the value of a hidden function there{noise}"
        where = {"1": "on a line", "2": "on a square"}.get(str(arguments.get("dim")), "in a cube")
        return f"picks a point {where}, and sees a hidden random function's value there{noise}"
    if "prior_sd" in arguments:
        return f"pulls one of {arms} arms, and is paid that arm's hidden mean{noise}"
    if "Bernoulli" in env_id:
        return f"pulls one of {arms} arms, and is paid 1 with that arm's hidden chance, or else 0"
    return "picks an action, and sees what it pays"


def game(results: Statistics) -> str:
    record, arguments = results.record, results.record["env_arguments"]
    rounds = _count(arguments, "horizon", max(record["checkpoints"], default=None))
    told = {
        "vary": "Each episode draws its own {}, and the agents are told.",
        "truth": "The agents are not told the truth about its {}.",
    }
    drawn = [x.format(" and ".join(arguments[k])) for k, x in told.items() if arguments.get(k)]
    is_drawn = any("drift" in (arguments.get(owner) or ()) for owner in told)
    if is_drawn or arguments.get("drift") or arguments.get("phases"):
        drawn.append("The means change during the game.")
    moves = _moves(record["env_id"], arguments)
    return " ".join([f"The game has {rounds} rounds. In each, an agent {moves}.", *drawn])


def measure(results: Statistics) -> str:
    if not results.record["tracks_regret"]:
        return f"Agents are ranked by the mean {results.measure_name}, so higher is better."
    quieter = " Expected regret has the same mean, with less noise." * bool(results.shown_measure)
    return f"{_MEASURES.get(results.record['goal'], '')} Lower is better.{quieter}"


def lead(second: str, by: str, is_clear: bool | None) -> str:
    if is_clear is None:
        return f"It leads {second!r} by {by}, and these episodes cannot tell how much is noise."
    verdict = "more than the noise" if is_clear else "within the noise, so either may be better"
    return f"It leads {second!r} by {by}, which is {verdict}."


def winner(results: Statistics) -> str:
    ranked, left_out = list(results.places), ", ".join(map(repr, results.below_floor))
    start = f"Not counted, for a mean below a proved floor: {left_out}. " * bool(left_out)
    if not ranked:
        return start.strip()
    first, *rest = ranked
    table = results.summary_table(first)
    best = with_interval(table["mean"][first], table["ci_high"][first] - table["mean"][first])
    figure = f"a mean {results.measure_name} of {best}"
    if not rest:
        return f"{start}{first!r} is the only agent ranked, with {figure}."
    gap, half = table["diff"][rest[0]], table["diff_high"][rest[0]] - table["diff"][rest[0]]
    is_clear = None if math.isnan(half) else bool(abs(gap) > half)
    by = with_interval(abs(gap), half)
    return f"{start}{first!r} did best, with {figure}. {lead(rest[0], by, is_clear)}"
