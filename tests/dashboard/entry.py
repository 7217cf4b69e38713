"""AppTest renders nothing of an `st.App`, so this calls the app's `main` as the server does."""

from app import main

main()
