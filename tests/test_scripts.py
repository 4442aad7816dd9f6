"""The example in `scripts/` runs, and learns."""

import runpy

import pytest

from support import ROOT


@pytest.mark.slow
@pytest.mark.thorough
def test_plain_torch_trains_a_policy_that_beats_orkg_in_its_distribution():
    found = runpy.run_path(str(ROOT / "scripts/train_torch.py"))["main"](updates=40, episodes=300)
    assert found["in the distribution"].summary("orkg")["diff_high"]["trained"] < 0


@pytest.mark.slow
def test_plain_torch_prints_a_table_for_each_game(capsys):
    found = runpy.run_path(str(ROOT / "scripts/train_torch.py"))["main"](updates=1, episodes=3)
    assert capsys.readouterr().out.count("minus orkg") == len(found) == 3
