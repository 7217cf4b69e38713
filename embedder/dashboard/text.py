"""Shows users' text as text. Streamlit reads labels, captions and alerts as Markdown."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st

from embedder.errors import EmbedderError

_MARKUP = re.compile(r"""[\\`*_{}\[\]<>()#+\-!|~$&:=@]|(?<=www)\.|^\d+\.""", re.IGNORECASE)
# Links, emoji and arrows are made from the text after its escapes are undone. An empty span
# between their characters keeps them from being recognised, and adds nothing to the text.
_REMADE = re.compile(r"(?<=\\[:@.])(?=\S)|(?<=\\[-<>~])(?=\\[->=])")


def md(text: object) -> str:
    one_line = " ".join(str(text).split("\n")).strip()
    escaped = _MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", one_line)
    return _REMADE.sub(":red[]", escaped)


def show_notes(notes: Iterable[str]) -> None:
    if lines := [f"- {md(note)}" for note in notes]:
        st.caption("\n".join(lines))


@contextmanager
def showing_errors() -> Iterator[None]:
    """A user's mistake inside the block becomes a message, and the page goes on after it."""
    try:
        yield
    except EmbedderError as error:
        st.error(md(error), icon=":material/error:")
