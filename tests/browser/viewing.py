"""Goes through all that a server offers of one run, and keeps every byte that the browser gets."""

import io
import re
import zipfile

import pandas as pd

from tests.browser.driving import downloaded, expect, press, settle

DOWNLOAD = re.compile("Download(?! plot)|As a workbook|Save as a web page")


def unpacked(data, name=""):
    if name.endswith(".parquet"):
        return pd.read_parquet(io.BytesIO(data)).to_csv().encode()
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"".join(unpacked(archive.read(part), part) for part in archive.namelist())


class Walk:
    def __init__(self, page):
        self.page, self.received, self.files = page, [], {}
        page.on("websocket", lambda socket: socket.on("framereceived", self._keep))

    def _keep(self, frame):
        self.received.append(frame if isinstance(frame, bytes) else frame.encode())

    def open(self, address):
        self.page.goto(address)
        expect(self.page.get_by_test_id("stSidebarNav")).to_be_visible()
        main = self.page.get_by_test_id("stMain")
        expect(main.get_by_test_id("stElementContainer").nth(1)).to_be_attached()
        settle(self.page)

    def download(self, within):
        for button in within.get_by_role("button", name=DOWNLOAD).all():
            file = downloaded(self.page, button)
            self.files[file.suggested_filename] = unpacked(file.path().read_bytes())
            settle(self.page)

    def download_from_popover(self, name):
        self.page.get_by_role("button", name=name).first.click()
        popover = self.page.get_by_test_id("stPopoverBody")
        expect(popover.get_by_role("button", name=DOWNLOAD).first).to_be_visible()
        self.download(popover)
        self.page.keyboard.press("Escape")

    def through_tabs(self):
        expect(self.page.get_by_role("tab").first).to_be_visible()
        for tab in self.page.get_by_role("tab").all():
            tab.click()
            expect(self.page.get_by_role("tabpanel").locator("*").first).to_be_attached()
            settle(self.page)
            self.download(self.page.get_by_role("tabpanel"))

    def found(self, labels):
        everything = b"".join([*self.received, *self.files.values()])
        return {label for label in labels if label.encode() in everything}


def walk_through_run(page, server, run, column, test_category):
    walk, main = Walk(page), page.get_by_test_id("stMain")
    for name in ("overview", "model"):
        walk.open(server.url(name, run=run.id))
    for name, last_button in (("library", "Download"), ("share", "Download the export")):
        walk.open(server.url(name, run=run.id))
        expect(main.get_by_role("button", name=last_button).first).to_be_visible()
        walk.download(main)
    walk.open(server.url("compare", run=run.id, column=column, **{"with": run.id}))
    walk.open(server.url("maps", run=run.id, column=column, colour="lookup:head"))
    walk.download_from_popover("Link")
    walk.through_tabs()
    walk.open(server.url("segments", run=run.id))
    walk.download_from_popover("Export")
    walk.through_tabs()
    walk.open(server.url("matches", run=run.id))
    page.get_by_label("Test categories", exact=True).fill(test_category)
    press(page, "Find controls")
    expect(page.get_by_role("button", name="Download the CSV")).to_be_visible()
    walk.download(main)
    return walk
