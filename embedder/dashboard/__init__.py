"""What the pages share: the server, each visitor's work in hand, and common controls."""
