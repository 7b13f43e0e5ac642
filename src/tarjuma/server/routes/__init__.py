"""One module per HTTP protocol.

A module's `router` requires the API key, and its `public_router` does not. A route's docstring is
its description in /openapi.json.
"""
