import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


def set_served_languages(case):
    """Replace random language codes, which would be rejected before the text is read."""
    for fields in (case.body, case.query):
        if isinstance(fields, dict):
            languages = {"source": "en", "target": "pa", "langpair": "en|pa"}
            fields.update({name: languages[name] for name in languages.keys() & fields.keys()})


def test_every_route_conforms_to_its_schema(start_server):
    client, successful_paths = start_server(), set()
    schema = schemathesis.openapi.from_url(f"{client.url}/openapi.json")
    schema.validate()
    for operation in (result.ok() for result in schema.get_all_operations()):
        for mode in schemathesis.GenerationMode:

            @settings(
                max_examples=8,
                derandomize=True,
                database=None,
                deadline=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(operation.as_strategy(generation_mode=mode))
            def check_operation(case):
                set_served_languages(case)
                if case.call_and_validate(checks=CHECKS, timeout=300).status_code == 200:
                    successful_paths.add(case.path)

            if mode.is_positive or (operation.body and operation.path != "/RPC2"):
                check_operation()
    assert {"/translate", "/api/explain", "/api/review", "/api/transliterate"} <= successful_paths
