"""A database's URL in the wrong place is repeated in an error, but its password is not."""

import pickle
import traceback

import pytest

import embedder
from embedder.base.notes import Note, Remedy
from embedder.dashboard.text import md
from embedder.errors import EmbedderError, without_passwords

# None of these is ever taken for a database: each is given where none is expected.
URLS = [
    "postgresql://reader:hunter2@localhost/shop",
    "postgresql//reader:hunter2@localhost/shop",
    "postgresql://:hunter2@localhost/shop",
    "postgresql://reader:a/b@hunter2@localhost/shop",
    "postgresql://reader:my hunter2@localhost/shop",
    f"postgresql://reader:hunter2{'x' * 80}@localhost/shop",
    "postgresql://localhost/shop?user=reader&password=hunter2",
    "postgresql://localhost/shop?sslpassword=hunter2&sslmode=require",
    "mssql:///?odbc_connect=UID%3Dreader%3BPWD%3Dhunter2",
    "reader:hunter2@localhost",
    "host=localhost password=hunter2",
]


@pytest.mark.parametrize("url", URLS)
def test_no_command_repeats_a_password(command, shops_csv, url):
    for exit_code, *arguments in (
        (1, "predict", url, shops_csv),
        (1, "inspect", shops_csv, "--target", url),
        (2, url),
        (2, "inspect", shops_csv, url),
        (2, "--port", url),
    ):
        said = command(*arguments, exit_code=exit_code).output
        assert "***" in said and "hunter2" not in said


@pytest.mark.parametrize("url", URLS)
def test_neither_python_nor_a_page_repeats_a_password(url):
    with pytest.raises(EmbedderError, match="is neither a run file") as caught:
        embedder.load(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value)) + md(caught.value)


def test_a_mistyped_url_is_taken_for_a_file_and_masked(command):
    url = "postgresql//reader:hunter2@localhost/shop"
    with pytest.raises(EmbedderError) as caught:
        embedder.read_table(url)
    shown = "".join(traceback.format_exception(caught.value))
    for said in (shown, command("inspect", url, exit_code=1).output):
        assert "reader:***@localhost" in said and "hunter2" not in said


def test_only_the_password_is_masked():
    said = "'postgresql://u:a@h/d?token=b&sslmode=require' and 'x?password=c'."
    masked = "'postgresql://u:***@h/d?token=***&sslmode=require' and 'x?password=***'."
    error = pickle.loads(pickle.dumps(EmbedderError(Note(said, "kind", Remedy("Go", "table")))))
    assert (str(error), error.note.kind) == (f"{masked} Go (table).", "kind")


@pytest.mark.parametrize(
    "text",
    [
        "Write it as postgresql://user:password@host/database.",
        "postgresql://reader@localhost:5432/shop",
        "tcp://127.0.0.1:8786 gave no answer. Ask it@example.com.",
        r"Could not write C:\Users\a@b\run.embedder.",
        'No row has "passed=yes" or "key=7", at 08:30.',
    ],
)
def test_other_text_stays_as_it_is(text):
    assert without_passwords(text) == text
