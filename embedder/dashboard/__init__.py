"""The code that the dashboard's pages share: the server, visitors' state and common controls."""
