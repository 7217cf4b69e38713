"""What stands between a request and the pages: host names, sign-in, and limits on memory."""
