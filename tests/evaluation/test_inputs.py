import numpy as np
import pytest
from samples import PEOPLE, people_folder

from demiface.errors import UsageError
from demiface.evaluation.protocols import Split, random_split, read_protocol
from demiface.evaluation.scores import read_scores, write_scores

PROTOCOL = (
    "role,person,path,group\nenrol,Ada,a1.png,x\nenrol,Bo,b1.png,\nprobe,Ada,a2.png,\nprobe,Cy,c.png,y\n"
)
SCORES = "probe,person,candidate,score\n"


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="table.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return saved


def test_a_protocol_saved_by_a_spreadsheet_reads_like_a_clean_one(saved):
    typed = (
        "\ufeffsep=;\r\nMy protocol;;;\r\nPath;Person;Role;Group;\r\na1.png;Ada ;Gallery;x;\r\n;;;;\r\n"
        "b1.png;Bo;ENROLL;;\r\na2.png;ada;Query;;\r\nc.png;Cy;probe;y;\r\nc.png;Cy;probe;Y;\r\n"
    )
    (fold,) = read_protocol(saved(PROTOCOL)).folds
    assert [(probe.person, probe.group) for probe in fold.probes] == [("Ada", "x"), ("Cy", "y")]
    assert read_protocol(saved(typed)).folds == [fold]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,train,a,1.png", "line 2: its role is 'train'"),
        ("1,enrol,a,1.png\n1,probe,a,1.png", r"line 3: 1.png is both enrolled and a probe \(line 2\)"),
        ("1,enrol,a,1.png\n1,enrol,b,1.png", "line 3: 1.png has another person"),
        ("1,enrol,a,1.png\n,probe,a,2.png", "line 3: its fold is empty"),
        ("1,enrol,a,1.png\n2,probe,a,2.png", "fold 1 has no probe row"),
        ("", "has no rows"),
    ],
)
def test_a_protocol_that_would_mislead_is_refused(saved, rows, cause):
    with pytest.raises(UsageError, match=cause):
        read_protocol(saved(f"fold,role,person,path\n{rows}\n"))


def test_paths_start_at_the_folder_above_when_the_photos_are_there(saved, tmp_path):
    (tmp_path / "protocols").mkdir()
    (tmp_path / "b1.png").touch()
    assert read_protocol(saved(PROTOCOL, "protocols/p.csv")).paths[0] == tmp_path / "a1.png"


def test_a_split_is_seeded_disjoint_and_says_who_is_left_out(tmp_path):
    people_folder(tmp_path, PEOPLE, range(1, 7))
    people_folder(tmp_path, ["s16"], [1])
    how = Split(3, 2, strangers=0.3, repeats=2)
    listed = random_split(tmp_path, how)
    assert listed == random_split(tmp_path, how) != random_split(tmp_path, Split(3, 2, 0.3, 2, seed=1))
    assert listed.folds[0].probes != listed.folds[1].probes
    for fold in listed.folds:
        assert (len(fold.people), len(fold.enrolled), len(fold.probes)) == (4, 12, 12)
        assert not set(fold.enrolled) & set(fold.probes)
    assert listed.notes[-1] == "People left out for having under 5 photos: 1."
    with pytest.raises(UsageError, match="each with 10 photos"):
        random_split(tmp_path, Split())


def test_scores_read_back_as_written(saved, tmp_path):
    rows = "p,=A,=A,-1e-20,1,\np,=A,B,0.1,0,\nq,C,=A,,0,no_face\nq,C,B,,0,no_face\n"
    (first,) = read_scores(saved(f"probe,person,candidate,score,named,error\n{rows}"))
    write_scores(tmp_path / "again.csv", [first])
    for one in (first, *read_scores(tmp_path / "again.csv")):
        np.testing.assert_array_equal(one.scores, [[-1e-20, 0.1], [np.nan, np.nan]])
        assert (one.people, one.errors, one.named.tolist()) == (["=A", "B"], ["", "no_face"], [0, -1])


@pytest.mark.parametrize(
    "text",
    [
        "probe;person;candidate;score\np;A;A;-0,5\np;A;B;−1,234\n",
        "Candidate,Distance,Probe,Person\nA,.5,p,a\nB,1.234,p,A\n",
    ],
)
def test_decimal_commas_and_distances_are_understood(saved, text):
    assert read_scores(saved(text))[0].scores.tolist() == [[-0.5, -1.234]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'{SCORES}p,A,A,"1,234"\np,A,B,7', "line 2: the comma in 1,234 may mark decimals or thousands"),
        (f'{SCORES}p,A,A,"0,5"\np,A,B,1.234', "line 2: the comma"),
        (f"{SCORES}p,A,A,85%", "line 2: its score is '85%'"),
        (f"{SCORES}p,A,A,1\np,A,A,2", "line 3: p is compared with A again"),
        (f"{SCORES}p,A,A,1\np,B,B,2", "line 3: p has another person"),
        (f"{SCORES}p,A,,1", "line 2: it has a score but no candidate"),
        ("probe,person,candidate\np,A,A", "a column named score"),
        (SCORES, "has no rows"),
    ],
)
def test_unclear_scores_are_refused(saved, text, cause):
    with pytest.raises(UsageError, match=cause):
        read_scores(saved(text))


def test_with_a_protocol_a_probe_that_has_no_scores_has_failed(saved):
    protocol = read_protocol(saved(PROTOCOL, "p.csv"))
    (one,) = read_scores(saved("probe,candidate,score\nc.png,bo,3\n"), protocol)
    np.testing.assert_array_equal(one.scores, [[np.nan, np.nan], [np.nan, 3]])
    assert one.errors == ["no_score", ""]
    with pytest.raises(UsageError, match="line 2: the protocol's fold 1 does not search for d"):
        read_scores(saved("probe,candidate,score\nd.png,Bo,3\n"), protocol)
