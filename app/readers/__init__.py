"""Processes that read files for the API, so that a large or hostile one cannot stall or crash it."""
