"""A refusal names its true cause, and a remedy that the command offers."""

from pathlib import Path

import pandas as pd
import pytest

import proximap as px

FILES = {
    "square.phy": "3\na 0 1 2\nb 1 0 2\nc 2 2 0\n",
    "apart.csv": "id,w,x,y,z\np,1,2,,\nq,2,1,,\nr,,,1,2\ns,,,2,1\nt,,,2,1\n",
    "gap.csv": "id,a,b,c,d,e,f\nn1,1,,3,4,5,6\nn2,2,3,4,5,6,8\n",
    "cut.dist": "a b 0.1\nb c 0.2\nc d 0.1\n",
    "other.dist": "a b 0.2\nb c 0.2\nc d 0.1\n",
    "panel.mdist": "3\n5\t4\n",
    "panel.mdist.id": "P a\nP b\nP c\n",
    "merged.mdist": "3\n5\t4\n4\t5\t3\n",
    "merged.mdist.id": "P a\nP b\nP c\nNew b\n",
}


@pytest.fixture(autouse=True)
def files(folder):
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.mark.parametrize("command", ["nonmetric", "classical", "stability", "test --groups soil"])
def test_a_table_whose_samples_are_columns(cli, refused, command):
    pd.read_csv("counts.csv", index_col=0).T.to_csv("species.csv")
    line = f"{command} species.csv --distance braycurtis --metadata sites.csv"
    assert "describes the columns of species.csv ('s0'" in (message := refused(line))
    assert "--transpose" in message
    turned, plain = cli(f"{line} --transpose"), cli(line.replace("species", "counts"))
    assert turned.rows[:4] == plain.rows[:4]  # further down, the notes name the file


def test_new_samples_that_are_columns_like_the_fitted_ones(cli, refused):
    counts = pd.read_csv("counts.csv", index_col=0)
    counts[:12].T.to_csv("old.csv"), counts[12:].T.to_csv("new.csv")
    cli("classical old.csv --transpose --save map.pxmap")
    assert "fitted with --transpose" in refused("place map.pxmap new.csv")
    placed = cli("place map.pxmap new.csv --transpose")
    assert [row[0] for row in placed.rows[1:]] == ["s12", "s13", "s14"]


def test_groups_of_a_map_are_not_those_of_a_test(refused):
    message = refused("metric counts.csv --metadata sites.csv --groups soil --plot a.png")
    assert "--color COLUMN --groups ellipse" in message


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ("unfold square.phy", "Give a table with one object a row."),
        ("place map.pxmap square.phy", "Give a table with one object a row."),
        ("unfold apart.csv", "Map each alone."),
        ("place map.pxmap gap.csv", "Fill it in."),
        ("individual cut.dist other.dist", "Put the absent values into the file."),
        ("metric square.phy --distance cosine", "(--distance) and kind= (--kind)."),
    ],
)
def test_only_the_commands_own_flags_are_suggested(cli, refused, line, ending):
    cli("classical counts.csv --save map.pxmap")
    assert refused(line).endswith(ending)


def test_landmarks_are_suggested_only_for_a_map(refused, monkeypatch):
    def fail(*data, **options):
        raise MemoryError

    for name in "check", "metric":
        monkeypatch.setattr(px, name, fail)
    assert refused("check cities.csv").endswith("Use fewer objects.")
    assert refused("metric cities.csv").endswith("--solver landmark.")


def test_a_new_sample_with_a_fitted_ones_iid(cli):
    cli("classical panel.mdist --save map.pxmap")
    told = cli("place map.pxmap merged.mdist", status=2).err
    assert "In merged.mdist.id, the IID 'b' is repeated" in told and "new IIDs" in told
    Path("merged.mdist.id").write_text("P a\nP b\nP c\nNew b2\n")
    assert cli("place map.pxmap merged.mdist").rows[1][0] == "b2"


def test_an_absent_id_file_explains_a_failed_join(cli):
    Path("panel.mdist.id").unlink()
    assert "no panel.mdist.id" in cli("classical panel.mdist --metadata sites.csv", status=2).err
    assert cli("classical panel.mdist").err.count("no panel.mdist.id") == 1
