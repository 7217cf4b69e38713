"""The checks that a request passes on its way to a page: host, account, sign-in and memory."""
