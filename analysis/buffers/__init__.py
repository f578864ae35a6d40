"""How a function uses storage: which values alias, and when each is live."""
