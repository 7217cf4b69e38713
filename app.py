"""The dashboard's entry point: `embedder`, or `streamlit run app.py`."""

import streamlit as st

from embedder.dashboard import navigation, server
from embedder.dashboard.serving import middleware


def main() -> None:
    navigation.show_page()


# With a callable, a link that is the first request after a restart still passes through `main`.
app = st.App(
    main, routes=server.ROUTES, lifespan=middleware.lifespan, middleware=middleware.middleware()
)
