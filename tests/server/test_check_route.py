"""POST /api/check."""

from tarjuma.server.limits import MAX_TEXTS

REQUEST = {
    "source": "en",
    "target": "hi",
    "q": "Tea\nIt is not hot.",
    "translation": "चाय\nयह गरम है।",
}


def test_findings_have_line_check_and_values(client):
    assert client.post("/api/check", json=REQUEST).json()["findings"] == [
        {
            "line": 2,
            "check": "polarity",
            "message": "negation missing",
            "source": "not",
            "target": "",
        }
    ]


def test_invalid_and_oversized_requests_are_rejected(client):
    texts = ["a"] * (MAX_TEXTS + 1)
    changes = {"translation": "चाय"}, {"glossary": "terms.tsv"}, {"q": texts, "translation": texts}
    statuses = [client.post("/api/check", json=REQUEST | change).status_code for change in changes]
    assert statuses == [400, 400, 413]
