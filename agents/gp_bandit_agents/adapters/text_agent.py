"""A language model as an agent."""

import contextlib
import copy
import time
from collections.abc import Callable
from types import MethodType
from typing import Any, Self

from numpy.typing import ArrayLike

from gp_bandit_agents.core.agent import given_or_new
from gp_bandit_envs import Problem, checks
from gp_bandit_envs.text.dialogue import WORDING, Dialogue, Message, check_style, require_tellable

Waiting = Callable[[], contextlib.AbstractContextManager[object]]
_OUTAGE = 3  # rounds in a row without a reply, which are no accident
_LONGEST_WAIT = 60.0


class TextAgent:
    """Asks `reply` in each round, with a list of `{"role", "content"}` dicts, and plays its text.

    A round is played at random if its reply names no action, or if every try raises an error.
    Three rounds in a row without a reply stop the run.

    Args:
        scenario: `"buttons"`, `"adverts"` or `"recipes"`.
        history: `"summary"` has the count and mean of each distinct play, and `"raw"` every round.
        retries: Further tries after an error.
        wait: The seconds before the first of those. Each later wait is four times as long.
        concurrency: The episodes that a comparison plays at once, each in a thread.
        version: Any text. Stored episodes then go by it, and not by what can be seen of `reply`.
    """

    incidental = (
        "retries", "wait", "concurrency", "transcript", "_waiting", "_dialogue", "_counts",
        "_silent_rounds",
    )  # fmt: skip

    def __init__(
        self,
        reply: Callable[[list[Message]], str | None],
        *,
        scenario: str = "buttons",
        history: str = "summary",
        retries: int = 2,
        wait: float = 0.5,
        concurrency: int = 1,
        version: str | None = None,
    ) -> None:
        checks.function("reply", reply)
        check_style(scenario, history)
        self.reply, self.scenario, self.history = reply, scenario, history
        self.retries = checks.integer("retries", retries, 0, 100)
        self.wait = checks.number("wait", wait, 0, _LONGEST_WAIT)
        self.concurrency = checks.integer("concurrency", concurrency, 1, 1024)
        self.version = version
        self._waiting: Waiting = contextlib.nullcontext
        self._dialogue: Dialogue | None = None
        self.transcript: list[Message] = []

    @property
    def agent_version(self) -> object:
        return (
            None
            if self.version is None
            else (str(self.version), self.scenario, self.history, WORDING)
        )

    def beside_others(self, waiting: Waiting) -> Self:
        """A copy for one thread, which makes each call and each wait inside `waiting()`."""
        own = copy.copy(self)
        own._waiting = waiting  # noqa: SLF001
        if isinstance(self.reply, MethodType) and self.reply.__self__ is self:  # a subclass's
            own.reply = MethodType(self.reply.__func__, own)
        return own

    def require_playable(self, problem: Problem) -> None:
        require_tellable(problem)

    def reset(self, problem: Problem, seed: int | None = None) -> None:
        self._dialogue = Dialogue(problem, self.scenario, self.history, given_or_new(seed))
        self._counts = dict.fromkeys(["invalid", "unanswered", "errors"], 0)
        self.transcript, self._silent_rounds = [], 0

    def act(self, observation: ArrayLike | None = None) -> Any:
        messages = self._started().messages(observation)
        self.transcript += messages[bool(self.transcript) :]  # the rules are the same each time
        reply = self._ask(messages)
        while reply is None and self._started().is_last_round:  # or an outage would be stored
            reply = self._ask(messages)
        (action,), is_read = self._started().action_for(reply or "")
        self._counts["unanswered" if reply is None else "invalid"] += not is_read
        return action if action.ndim else action.item()

    def update(self, action: ArrayLike, value: float) -> None:
        self._started().add(action, float(value))

    def episode_measures(self) -> dict[str, int]:
        return self._counts

    def _started(self) -> Dialogue:
        if self._dialogue is None:
            raise RuntimeError("TextAgent has no problem yet: call reset(problem) first.")
        return self._dialogue

    def _ask(self, messages: list[Message]) -> str | None:
        """None if every try fails."""
        for attempt in range(self.retries + 1):
            if attempt:
                with self._waiting():
                    time.sleep(min(self.wait * 4.0 ** (attempt - 1), _LONGEST_WAIT))
            try:
                with self._waiting():
                    reply = self.reply(copy.deepcopy(messages))
            except Exception as error:
                self._counts["errors"] += 1
                # An error's text may quote a key, and transcripts get shared.
                self.transcript.append({"role": "error", "content": type(error).__name__})
                if attempt == self.retries and self._silent_rounds + 1 == _OUTAGE:
                    raise
                continue
            if not isinstance(reply, str | None):  # some clients give None for an empty reply
                raise TypeError(f"reply returned {checks.brief(reply)}, and must return text.")
            self.transcript.append({"role": "assistant", "content": reply or ""})
            self._silent_rounds = 0
            return reply or ""
        self._silent_rounds += 1
        return None
