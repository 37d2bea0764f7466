import pytest

from survival import finished, proposing, search, survives_a_kill


@pytest.mark.slow
def test_a_killed_search_resumes_to_the_unbroken_result(serve):
    server = serve(proposing)
    whole = finished(search(server, "whole"))
    assert whole["confirmed"] and whole["failed"] == 2
    survives_a_kill(server, whole, seed=0)
