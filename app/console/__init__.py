"""The web console. Its pages hold no data: their scripts get it from the public API."""
