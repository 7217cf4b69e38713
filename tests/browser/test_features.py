"""Features on the Predict page."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.driving import button, downloaded, settle, upload


def test_a_shuffled_part_of_the_training_table_is_cross_fitted(page, server, run, shops):
    part = shops.sample(100, random_state=0)
    page.goto(server.url("predict", run=run.id))
    settle(page)
    rows = part.to_csv(index=False).encode()
    upload(page, {"name": "part.csv", "mimeType": "text/csv", "buffer": rows})
    page.get_by_text("Features for another model").click()
    expect(page.get_by_text("have not seen the targets of those rows")).to_be_visible()
    settle(page)
    written = pd.read_csv(downloaded(page, button(page, "Download as CSV")).path())
    expected = run.transform(shops).loc[part.index]
    np.testing.assert_allclose(written[list(expected)], expected, atol=1e-5)
