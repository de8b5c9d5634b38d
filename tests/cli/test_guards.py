"""Refusals come as one line, before the fit, and the flags that messages name exist."""

import inspect
import os
import re
import runpy
from pathlib import Path

import pytest
import typer
from oracles import ROOT

import proximap as px
from proximap._cli import app

COMMANDS = typer.main.get_command(app).commands
# Flags that a message says to leave out, or to give to the command that made the map.
NOT_ASKED_FOR = {"_formats": {"--distance", "--save"}, "plots": {"--align-to"}}


def flags(name):
    return {flag for each in COMMANDS[name].params for flag in (*each.opts, *each.secondary_opts)}


@pytest.fixture
def no_fit(monkeypatch):
    monkeypatch.setattr(px, "metric", lambda *data, **options: pytest.fail("the fit began"))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("-o map.doc", "Cannot tell the format"),
        ("-o absent/map.csv", "no folder"),
        ("--save absent/map.pxmap", "no folder"),
        ("--save .", "is a folder"),
        ("--save -", "needs a file name"),
        ("--plot map.bmp", ".png"),
        ("--report map.pdf", ".html"),
        ("-o counts.csv", "would replace the input"),
        ("-o ./sites.csv --metadata sites.csv", "would replace the input"),
        ("--save cities.csv --weights cities.csv", "would replace the input"),
        ("--plot a.png --diagnostics ./a.png", "would replace the output of --plot"),
        ("--color soil --plot a.png", "--metadata"),
        ("--metadata sites.csv --color sol", "'sol'"),
        ("--metadata sites.csv --marker sol", "'sol'"),
        ("--metadata sites.csv --arrows pH,ph2", "'ph2'"),
        ("--metadata sites.csv --color soil --color-as numbers", "no numbers"),
        ("--metadata sites.csv --color soil --groups box", "'hull'"),
        ("--metadata positions.csv", "'s0'"),
        ("--metadata sites.csv --metadata-sheet 2", "--metadata-sheet"),
        ("--ellipses", "--color"),
        ("--axes 1,3", "--axes"),
        ("--label s1,nobody", "'nobody'"),
        ("--align-to positions.csv", "no label is in both"),
        ("--no-scale", "--align-to"),
        ("--diagonal", "--linear"),
        ("--sphere --linear sites.csv", "only one"),
        ("--distance-option p", "KEY=VALUE"),
        ("--distance cosine --from-similarity 1", "--from-similarity"),
        ("-k two", "proximap metric --help"),
        ("--colour soil", "--color"),
    ],
)
def test_refused_before_the_fit(refused, no_fit, folder, options, reason):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert reason in refused(f"metric counts.csv {options}")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_do_not_hide_an_input(refused, no_fit, link):
    link("counts.csv", "other.csv")
    assert "would replace the input" in refused("metric counts.csv -o other.csv")


def test_a_named_start_is_no_input(cli, folder):
    (folder / "random").mkdir()
    cli("metric cities.csv --init random --starts 1 -o random/map.csv")
    assert (folder / "random" / "map.csv").exists()


def test_the_parts_of_an_input_are_inputs(refused, no_fit, folder):
    (folder / "parts").mkdir()
    (folder / "cities.csv.id").touch()
    assert "lies in the input" in refused("metric parts -o parts/0.parquet")
    for name in "cities.csv", "cities.csv.gz":
        assert "would replace the input" in refused(f"metric {name} --save cities.csv.id")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("classical absent.csv", "absent.csv"),
        ("classical cities.csv --masses nothing", "neither a file nor"),
        ("classical cities.csv --arrows features", "table of features"),
        ("test counts.csv --metadata sites.csv --groups soil", "--distance default"),
        ("test cities.csv", "--groups"),
        ("test cities.csv --method mantel", "--other"),
        ("test cities.csv --groups a --center median", "--center does not apply"),
        ("test cities.csv --groups a --other-distance cosine", "--other-distance does not apply"),
        ("stability cities.csv --replicates 5", "--replicates does not apply"),
        ("stability cities.csv --ties secondary", "--ties does not apply"),
        ("individual cities.csv", "--source-column"),
        ("plot counts.csv -o a.png", "not a map"),
        ("plot positions.csv", "-o map.png"),
        ("report positions.csv --test cities.csv -o a.html", "not a result of proximap test"),
        ("place cities.csv cities.csv", "cities.csv"),
    ],
)
def test_other_refusals(refused, line, reason):
    assert reason in refused(line)


@pytest.mark.parametrize(
    ("error", "reason"), [(MemoryError(), "Out of memory"), (ImportError("pip install"), "pip")]
)
def test_a_lack_of_the_machine_is_no_traceback(refused, monkeypatch, error, reason):
    def fail(*data, **options):
        raise error

    monkeypatch.setattr(px, "classical", fail)
    assert reason in refused("classical cities.csv")


def test_control_characters_in_a_message_are_spelled_out(refused):
    assert r"\x1b[2J" in refused("classical \x1b[2J.csv")


@pytest.mark.parametrize(
    "name", ["classical", "metric", "nonmetric", "sammon", "individual", "unfold"]
)
def test_every_python_option_has_a_flag(name):
    renamed = {"k": "-k", "distance_options": "--distance-option", "constraint": "--fixed"}
    functions = getattr(px, name), px.read
    options = [each for f in functions for each in list(inspect.signature(f).parameters)[1:]]
    assert {renamed.get(each, f"--{each.replace('_', '-')}") for each in options} <= flags(name)


@pytest.mark.parametrize(
    ("room", "commands"),
    [
        ("_formats", list(COMMANDS)),
        ("plots", ["classical", "nonmetric", "individual", "unfold", "plot", "place", "align"]),
        ("_measures", ["classical", "metric", "nonmetric", "sammon", "dimensions"]),
        ("_sources", ["classical", "metric", "nonmetric", "sammon", "dimensions"]),
        ("", []),
    ],
)
def test_flags_named_in_messages_exist(room, commands):
    source = "".join(path.read_text() for path in Path(px.__path__[0], room).rglob("*.py"))
    named = set(re.findall(r"(?<![-`\w])--[a-z][a-z-]*[a-z]\b(?!-)", source)) - {
        "--help",
        "--version",
    }
    assert named and named <= set().union(*map(flags, COMMANDS))
    for name in commands:
        assert named - NOT_ASKED_FOR.get(room, set()) <= flags(name), name


def test_the_manual_lists_every_flag_and_uses_no_other():
    page = (ROOT / "docs" / "commands.md").read_text()
    built = runpy.run_path(str(ROOT / "docs" / "hooks.py"))["on_page_markdown"](page)
    sections = dict(part.split("\n", 1) for part in built.split("### proximap ")[1:])
    assert sections.keys() == COMMANDS.keys()
    for name, text in sections.items():
        assert all(flag in text for flag in flags(name) if flag.startswith("-"))
    examples = re.findall(r"^proximap (\w+) (.*)", page.replace("\\\n", ""), re.MULTILINE)
    assert examples
    for name, rest in examples:
        assert set(re.findall(r"(?<= )-[a-z-]+", rest)) <= flags(name)


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_names_every_flag_and_no_python_type(cli, name):
    page = cli(f"{name} --help").out
    assert not re.search(r"[<>{}]|\bNone\b", page)
    wanted = {flag for flag in flags(name) if flag.startswith("-")} if name else COMMANDS.keys()
    assert wanted <= set(re.split(r"[\s,]+", page))


def test_help_shows_what_to_type(cli):
    page = cli("place --help").out
    assert page.startswith("Usage: proximap place MAP NEW [OPTIONS]\n")
    assert "-o, --output FILE" in page and "--header, --no-header  " in page
