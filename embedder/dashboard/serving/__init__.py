"""What stands between a request and the pages: host names, accounts, sign-in and memory."""
