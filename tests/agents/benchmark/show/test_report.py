"""Studies, reports and exports."""

import csv
import html.parser
import inspect
import json
import shlex
import xml.etree.ElementTree as ET

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp_bandit_agents import OKG, compare, load_results, load_study, report, run_study
from gp_bandit_agents.benchmark.report import repeat_command
from gp_bandit_agents.benchmark.study import read_study, shipped_studies
from gp_bandit_agents.cli import main
from gp_bandit_agents.common.specs import format_spec, parse_spec
from support import GAUSSIAN, ROOT, RoundRobin, edit_file, peak_bytes, snapshot

LABELS = ["<b>", "=1+1", "$x_1", "a/b", "_mine", "Grünewälder", "$\\frac$ | 5%"]
STUDY = """
episodes = 6
seed = 5
agents = ["ucb", { name = "orkg", label = "Ö", set = { kappa_r = 0.1 }, grid = { delta = [0.1, 0.2] } }]

[[environments]]
id = "GaussianBandit-v0"
set = { horizon = 20 }
grid = { n_arms = [2, 3] }

[[environments]]
id = "GPMaxBandit-v0"
agents = ["grid"]
episodes = 3
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    agents = {label: f"epsilon-greedy:epsilon={n / 10}" for n, label in enumerate(LABELS)}
    compare(
        GAUSSIAN, agents, episodes=30, env_kwargs={"means": [0, 1.5], "horizon": 30}, out=folder
    )
    report(folder, exports=True)
    return folder


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_is_self_contained_and_labels_stay_text(folder):
    page = Page((folder / "report.html").read_text("utf-8"))
    assert not {"b", "script", "link"} & set(page.tags)
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"] * 4
    assert set(LABELS) <= set(page.texts)


def test_the_command_on_the_page_repeats_the_results(folder, tmp_path):
    command = next(
        text
        for text in Page((folder / "report.html").read_text("utf-8")).texts
        if text.startswith("gp-bandit ")
    )
    assert main([*shlex.split(command)[1:], "--out", str(tmp_path)]) == 0
    assert load_results(tmp_path).episodes.equals(load_results(folder).episodes)


def test_agents_with_different_episodes_take_one_command_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kwargs = {"means": [0, 1], "prior_sd": np.inf, "clip": (-np.inf, 2)}
    compare(GAUSSIAN, ["ucb"], episodes=30, env_kwargs=kwargs, out="first")
    compare(GAUSSIAN, [OKG(prior_sd=[np.inf, 1])], episodes=10, env_kwargs=kwargs, out="first")
    for line in repeat_command(load_results("first")).splitlines():
        assert main(shlex.split(line)[1:]) == 0
    assert load_results("again").episodes.equals(load_results("first").episodes)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
    | st.sampled_from(["1", "none", "inf", "a,b", "it's", "a b", "[", "x=1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)  # fmt: skip


@given(VALUES, VALUES)
def test_parameters_survive_being_written_as_text(a, b):
    assert parse_spec(format_spec("mine", {"a": a, "b": b})) == ("mine", {"a": a, "b": b})


def test_an_object_without_a_name_is_repeated_in_python():
    command = repeat_command(compare(GAUSSIAN, ["ucb", RoundRobin()], episodes=2, seed=1))
    assert command.startswith(
        "compare('GaussianBandit-v0', {'ucb': 'ucb', 'RoundRobin': <your RoundRobin>}, episodes=2"
    )


def test_exports_keep_labels_as_text(folder):
    exports = folder / "exports"
    rows = list(csv.DictReader((exports / "summary.csv").read_text("utf-8-sig").splitlines()))
    assert [row["agent"] for row in rows] == ["<b>", "'=1+1", *LABELS[2:]]
    assert float(rows[0]["mean"]) == load_results(folder).regret["<b>"].mean()
    markdown, latex = ((exports / f"summary.{kind}").read_text("utf-8") for kind in ("md", "tex"))
    assert all(text in markdown for text in (r"\<b\>", r"\$x\_1", r"\_mine", r"\$\\frac\$ \| 5%"))
    assert all(
        text in latex
        for text in (r"\textless{}b", r"\$x\_1", r"\textbackslash{}frac\$ \textbar{} 5\%")
    )
    assert (exports / "tail.pdf").read_bytes().startswith(b"%PDF")
    assert (exports / "paired.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("kind", ["curves", "paired", "distribution", "tail"])
def test_figures_show_labels_as_typed(folder, tmp_path, kind):
    with mpl.rc_context({"svg.fonttype": "none"}):
        load_results(folder).plot(kind).savefig(tmp_path / "figure.svg")
    assert set(LABELS) <= set(ET.parse(tmp_path / "figure.svg").getroot().itertext())


def test_curves_have_bands_and_take_bounds(folder):
    axes = load_results(folder).plot(bounds={"log": np.log, "level": 3}).axes[0]
    assert len(axes.collections) == len(LABELS)
    assert [line.get_ydata()[-1] for line in axes.lines[-2:]] == [np.log(30), 3]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_study_runs_every_combination(tmp_path, encoding):
    (tmp_path / "study.toml").write_text(STUDY, encoding, newline="\r\n")
    study = run_study(tmp_path / "study.toml")
    assert list(study) == [f"{GAUSSIAN}_horizon=20_n_arms={n}" for n in (2, 3)] + ["GPMaxBandit-v0"]
    _, second, gp = study.values()
    direct = compare(
        GAUSSIAN,
        ["orkg:kappa_r=0.1,delta=0.2"],
        episodes=6,
        seed=5,
        env_kwargs={"horizon": 20, "n_arms": 3},
    )
    assert list(second.regret) == ["ucb", "Ö delta=0.1", "Ö delta=0.2"]
    assert np.array_equal(second.regret["Ö delta=0.2"], *direct.regret.values())
    assert len(gp.regret["grid"]) == 3


def test_a_study_is_stored_resumed_and_reported(tmp_path):
    file, out = tmp_path / "study.toml", tmp_path / "out"
    file.write_text(STUDY, "utf-8")
    study = run_study(file, out=out)
    assert all(
        stored.episodes.equals(study[name].episodes) for name, stored in load_study(out).items()
    )
    before = snapshot(out)
    with pytest.raises(ValueError, match="different study"):
        run_study(file, out=out, seed=6)
    with pytest.raises(ValueError, match="use load_study"):
        load_results(out)
    assert snapshot(out) == before
    run_study(file, out=out)
    assert all(snapshot(out)[path] == was for path, was in before.items() if path.suffix == ".npz")
    assert Page(report(out).read_text("utf-8")).tags.count("section") == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("episodes = 6", "episode = 6", "no key 'episode'.*Did you mean 'episodes'"),
        ("episodes = 6", "", "episodes is missing"),
        ("seed = 5", "seed = ", "line 3"),
        ('["grid"]', '["ucb"]', "environment 2: ucb cannot play"),
        ("[2, 3]", "[2, 0]", "environment 1: n_arms=0"),
        ("[2, 3]", "3", "grid.n_arms must be a list"),
        ("[2, 3]", "[2, 2]", "appears twice"),
        ("[0.1, 0.2]", "[0.1, 2]", "delta=2"),
        ("episodes = 3", "episodes = 3\nseed = 1", "no key 'seed'"),
    ],
)
def test_a_study_is_checked_before_any_work(tmp_path, old, new, message):
    (tmp_path / "study.toml").write_text(STUDY.replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=message):
        run_study(tmp_path / "study.toml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_shipped_studies_are_valid():
    assert {name: len(read_study(name)) for name in shipped_studies()} == {
        "fixed-means": 6,
        "gp-kernels": 7,
        "testbed": 1,
        "tour": 2,
    }


@pytest.mark.parametrize("label", ["a\r=1+1", "\x1b[2J", "a\0"])
@pytest.mark.slow
def test_a_control_character_in_a_label_is_refused_and_a_stored_one_is_spelt_out(tmp_path, label):
    with pytest.raises(ValueError, match="control character"):
        compare(GAUSSIAN, {label: "ucb"}, episodes=2)
    compare(GAUSSIAN, {"plain": "ucb"}, episodes=2, out=tmp_path)
    edit_file(tmp_path / "study.json", '"plain"', json.dumps(label))
    report(tmp_path, exports=True)
    ET.parse(tmp_path / "exports/paired.svg")
    for name in ("report.html", "exports/summary.csv", "exports/summary.tex"):
        assert label.encode() not in (tmp_path / name).read_bytes()


def test_an_export_to_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    compare(GAUSSIAN, ["ucb"], episodes=2).export("~/table.csv")
    assert "ucb" in (tmp_path / "table.csv").read_text("utf-8")


def test_exports_suit_pdflatex_and_conferences(tmp_path):
    results = compare(GAUSSIAN, {"μ + 2σ²": "ucb", "Γ ≥ √t": "okg"}, episodes=5)
    results.export(tmp_path / "table.tex")
    table = (tmp_path / "table.tex").read_text("ascii")
    assert r"$\mu$ + 2$\sigma$$^{2}$" in table
    assert r"$\Gamma$ $\geq$ $\surd$t" in table
    results.export(tmp_path / "exported.pdf")
    results.plot().savefig(tmp_path / "saved.pdf")
    for path in tmp_path.glob("*.pdf"):
        assert b"/Type3" not in path.read_bytes()
        assert b"/CIDFontType2" in path.read_bytes()
    with pytest.warns(UserWarning, match="pdfLaTeX cannot set 'Ж'"):
        compare(GAUSSIAN, {"Ж": "ucb"}, episodes=2).export(tmp_path / "table.tex")


def test_a_study_sets_parameters_of_a_class_whose_path_has_a_colon(tmp_path):
    (tmp_path / "C:/x").mkdir(parents=True)
    (tmp_path / "C:/x/mine.py").write_text(inspect.getsource(RoundRobin))
    (tmp_path / "study.toml").write_text(
        f"""episodes = 3
        agents = [{{ name = "C:/x/mine.py:RoundRobin", set = {{ stride = 3 }} }}]
        environments = [{{ id = "{GAUSSIAN}" }}]"""
    )
    regret = run_study(tmp_path / "study.toml")[GAUSSIAN].regret["C:/x/mine.py:RoundRobin:stride=3"]
    assert np.array_equal(regret, *compare(GAUSSIAN, [RoundRobin(3)], episodes=3).regret.values())


def test_a_study_holds_one_game_at_a_time(tmp_path):
    def peak(settings):
        (tmp_path / "study.toml").write_text(
            f"""episodes = 1
            agents = ["random"]
            [[environments]]
            id = "SubsetBandit-v0"
            set = {{ n_items = 25, subset_size = 2 }}
            grid = {{ horizon = {list(range(1, settings + 1))} }}"""
        )
        with peak_bytes() as found:
            run_study(tmp_path / "study.toml")
        return found[0]

    peak(1)
    assert peak(20) < 1.5 * peak(1)


def test_settings_keep_the_folder_names_that_the_release_gave_them(tmp_path):
    (tmp_path / "study.toml").write_text(
        f"""episodes = 1
        agents = ["random"]
        environments = [{{ id = "{GAUSSIAN}", set = {{ clip = [0, 2], horizon = 5, means = [0, 1, 2] }} }}]"""
    )
    (name,) = run_study(tmp_path / "study.toml")
    assert (ROOT / "tests/samples/study-v1" / name).is_dir()
