"""The manual's examples run, its commands parse, its tables are current, and its links lead on."""

import json
import re
import shlex
import shutil
import tomllib
from importlib.util import find_spec

import pytest
import yaml

import cardhall
from cardhall.cli import build_parser
from cardhall.cli.completion import commands_of
from cardhall.envs import big2, big_small
from cardhall.envs.core.registry import find_game
from cardhall.support.options import option_names
from cardhall.train import arena
from tests.games import ROOT
from tests.manual import PAGES, blocks, prose

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
GAME_PAGES = [(ROOT / "docs/big2.md", big2), (ROOT / "docs/big-small.md", big_small)]
OTHER_PROGRAMS_FLAGS = {"--help", "--num-cpus", "--only"}


def page_name(page):
    return str(page.relative_to(ROOT))


def each_page(chosen=lambda page: True):
    return pytest.mark.parametrize("page", list(filter(chosen, PAGES)), ids=page_name)


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def shell_text(page):
    """The lines of its shell blocks, and its code spans, with comments left out."""
    code = "\n".join([*blocks(page, "sh", "bash", "console"), *spans(page)])
    return re.sub(r" +# .*", "", code.replace("\\\n", " "))


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page(lambda page: blocks(page, "python"))
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks(page, "python"))
    code = re.sub(r"\.learn\([\d_]{6,}", ".learn(1", code)  # one update of a long training
    exec(compile(code, str(page), "exec"), {"__name__": "example"})


@each_page()
def test_the_commands_are_ones_that_cardhall_takes(page):
    parser = build_parser()
    # The name of a command alone is a mention of it, and no command line.
    for line in re.findall(r"(?:^|[|(] ?)cardhall (\w+ [^|)\n]+)", shell_text(page), re.MULTILINE):
        words = shlex.split(re.sub(r"\b[MN]\b", "2", line))
        if "--help" not in words and (game := vars(parser.parse_args(words)).get("game")):
            assert (ROOT / game.partition(":")[0]).is_file() or find_game(game)


@each_page()
def test_the_flags_targets_extras_and_modules_that_it_names_exist(page):
    text, commands = shell_text(page), list(commands_of(build_parser()))
    flags = {flag for each in commands for flag in each._option_string_actions}
    named = {flag for span in spans(page) for flag in re.findall(r"--[a-z][a-z0-9-]*", span)}
    assert named <= flags | OTHER_PROGRAMS_FLAGS
    assert set(re.findall(r"^cardhall (\w+)", text, re.M)) <= {c.prog.split()[-1] for c in commands}
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"^make (\w+)", text, re.MULTILINE)) <= set(targets)
    extras = ",".join(re.findall(r'(?:^|"\.)\[([a-z,]+)\]', text, re.MULTILINE))
    assert set(re.findall(r"\w+", extras)) <= PROJECT["optional-dependencies"].keys()
    assert all(find_spec(module) for module in re.findall(r"python -m ([\w.]+)", text))
    assert all((ROOT / file).is_file() for file in re.findall(r"python (\S+\.py)", text))


@each_page()
def test_links_lead_to_files_and_headings(page):
    assert [path for path, _ in links(page) if not path.exists()] == []
    assert [(path, to) for path, to in links(page) if to and to not in anchors(path)] == []


@each_page(lambda page: page.parent.name == "tutorials")
def test_a_tutorial_has_code_that_is_run(page):
    assert blocks(page, "python")


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_contests_entrant_plays_the_last_legal_move(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,) = blocks(ROOT / "docs/tutorials/contest.md", "js")
    (tmp_path / "bot.js").write_text(code)
    paired = arena.compare("big2", "run:node bot.js", lambda turn: turn.legal[-1], "lowest", 8)
    assert paired.agent.deals.payoffs.tolist() == paired.other.deals.payoffs.tolist()


def test_the_readme_leads_to_every_page_and_notebook():
    readme, *pages = PAGES
    wanted = {*pages, *ROOT.glob("notebooks/*.ipynb")}
    assert {page.resolve() for page in wanted} - {path for path, _ in links(readme)} == set()


@pytest.mark.parametrize(("page", "game"), GAME_PAGES)
def test_a_games_page_has_its_layout_and_every_option(page, game):
    assert game.fields.table() in page.read_text()
    options = {*option_names(game.Rules), *option_names(game.Encoding), *game.Engine.reset_options}
    first_cells = " ".join(re.findall(r"^\| (`.*?`) \|", page.read_text(), re.MULTILINE))
    assert options - {"rules"} <= set(re.findall(r"`(\w+)`", first_cells))
    *_, last_field = game.Encoding(history=True).layout.table().splitlines()
    assert last_field in page.read_text()


def test_the_sample_record_ends_as_it_says():
    samples = [json.loads(text) for text in blocks(ROOT / "docs/records.md", "json")]
    (record, outcome), (_, under_house_rules) = cardhall.records.replay(samples)
    assert outcome == record.expect
    assert under_house_rules["winner"] == 0


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert citation["version"] == PROJECT["version"] == cardhall.__version__
    assert citation["license"] == PROJECT["license"]
