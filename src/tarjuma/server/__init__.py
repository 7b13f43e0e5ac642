"""The HTTP server: translation APIs and the web page."""
