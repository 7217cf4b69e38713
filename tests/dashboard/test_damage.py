"""A damaged file in the library, on the pages."""

from embedder.dashboard.access import VisitorLibrary
from tests.dashboard.acting import buttons, text


def test_a_run_with_damaged_annotations_opens_and_says_what_was_lost(open_page, library, shops_run):
    library.add(shops_run)
    (library.folder / f"{shops_run.id}.json").write_text('{"notes": []}')
    for name in ("overview", "library"):
        page = open_page(name, shops_run.id)
        assert "what was saved in it is lost: notes." in text(page, "warning") and not page.error


def test_a_damaged_run_can_be_deleted(open_page, library, shops_run):
    library.add(shops_run)
    library.path(shops_run.id).write_bytes(b"PK")
    library.path("a copy").write_bytes(shops_run.to_bytes())
    page = open_page("library")
    assert [button.label for button in page.button] == ["Delete", "Delete"]
    assert "Delete for good" in buttons(page.button[0].click().run())
    for stem in (shops_run.id, "a copy"):
        VisitorLibrary(library, {}, None).delete(stem)
    assert not list(library.folder.glob("*.embedder")) and not page.run().warning
