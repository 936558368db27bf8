import unicodedata

import pytest

from demiface.errors import UsageError
from demiface.io.tables import read_table, write_table

CLEAN = [("José", "a.jpg"), ("Ada, Countess", "b c.jpg")]


def read(tmp_path, content):
    file = tmp_path / "people.csv"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_table(file, ["person", "path"], ["group"]))


@pytest.mark.parametrize(
    "text",
    [
        'person,path\nJosé,a.jpg\n"Ada, Countess",b c.jpg\n',
        '\ufeffperson,path\r\nJosé,a.jpg\r\n"Ada, Countess",b c.jpg',
        'person,path\rJosé,a.jpg\r"Ada, Countess",b c.jpg\r',
        "sep=;\nPerson;PATH;\nJosé;a.jpg;\n;;\nAda, Countess;b c.jpg;\n\n",
        "Staff, by person\n\npath\tnote\t person \na.jpg\tnew\t José \nb c.jpg\t\tAda, Countess\n",
        '```csv\nperson,path\nJosé,a.jpg\n"Ada, Countess",b c.jpg\n```\n',
        'person, path\n# checked\nJosé, "a.jpg"\n  \nperson, path\n"Ada, Countess", b c.jpg\n',
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert [(row["person"], row["path"]) for row in read(tmp_path, text)] == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no column named person or path"),
        ("name,path\nAda,a.jpg\n", "no column named person\\."),
        ("person,path,Person\nAda,a.jpg,Grace\n", "line 1: two columns are named person"),
        ("person,path\n\nAda, Countess,a.jpg\n", "line 3: it has more cells"),
        ('person,path\nAda,a.jpg\n"Grace,b.jpg\nMary,c.jpg\n', "line 3: it is not valid CSV"),
        ("person,path\nAda,a\0.jpg\n", "line 2: it holds a NUL"),
        ("person,path\nJosé,a.jpg\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_what_cannot_be_read_with_certainty_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(UsageError, match=f"people.csv.*{cause}"):
        read(tmp_path, content)


def test_an_empty_cell_is_reported_with_its_line(tmp_path):
    (row,) = read(tmp_path, "A title\nperson,path\n\n,a.jpg\n")
    assert row["group"] == ""
    with pytest.raises(UsageError, match="line 4: its person is empty"):
        row.filled("person")


def test_a_path_spelled_by_another_system_finds_its_file(tmp_path):
    photo = tmp_path / "José" / "a.jpg"
    photo.parent.mkdir()
    photo.touch()
    (row,) = read(tmp_path, unicodedata.normalize("NFD", "person,path\nJosé,José\\a.jpg\n"))
    assert row.path("path").samefile(photo)


def test_text_never_runs_as_a_formula_and_reads_back_as_typed(tmp_path):
    names = ["=1+1", "@x", "-y", "+z", "'=1", "'tis", "O'Neil; DROP"]
    file = tmp_path / "out.csv"
    write_table(file, ["person", "score"], [(name, -1.5) for name in names])
    assert file.read_text("utf-8-sig").splitlines()[1:5] == [f"'{name},-1.5" for name in names[:4]]
    assert [row["person"] for row in read_table(file, ["person", "score"])] == names
