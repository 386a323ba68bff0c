import os

import pytest


def postgres_url():
    """Return the address of a throwaway PostgreSQL, which `psycopg.connect` takes too, or skip."""
    if not (url := os.environ.get("SORTAL_TEST_POSTGRES")):
        pytest.skip("SORTAL_TEST_POSTGRES is not set; .ci/run starts a PostgreSQL and sets it")
    return url
