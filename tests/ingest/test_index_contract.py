"""One contract, which every index back end passes."""

import shutil
import subprocess

import pytest
from qdrant_client import QdrantClient
from qdrant_edge import SparseVector

from ingest.errors import DeskError
from ingest.index import Point, Scope
from ingest.index.edge import EdgeIndex
from ingest.index.server import ServerIndex, connect
from ingest.passage import Passage
from ingest.terms import passage_terms

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

NOTES = {
    1: ("kiln", "1.0", "The socket timeout now defaults to five seconds."),
    2: ("kiln", "2.0", "The socket timeout can no longer be negative."),
    3: ("loom", "2.0", "Templates are escaped by default."),
    4: (None, None, "Invoices are sent on the first day of the month."),
    5: ("kiln", None, "Start by opening a socket."),
}


def terms(text):
    return passage_terms(Passage("notes.md", (1, 1), text, text))


def ids(hits):
    return [passage_id for passage_id, _ in hits]


@pytest.fixture(scope="module")
def container_url():
    if not shutil.which("docker") or subprocess.run(["docker", "info"], capture_output=True).returncode:
        pytest.skip("no Docker engine is running, so there is no Qdrant server to test")
    from testcontainers.qdrant import QdrantContainer

    with QdrantContainer("qdrant/qdrant:v1.16.3") as container:
        yield f"http://{container.rest_host_address}"


@pytest.fixture(params=["edge", "client-in-process", "server"])
def empty(request, tmp_path):
    if request.param == "edge":
        index = EdgeIndex(tmp_path / "index")
    elif request.param == "server":
        index = ServerIndex(connect(request.getfixturevalue("container_url"), None), "contract")
    else:
        index = ServerIndex(QdrantClient(":memory:"), "contract")
    yield index
    index.clear()
    index.close()


@pytest.fixture
def points(embedder):
    return [Point(i, embedder.embed_one(text), terms(text), *release) for i, (*release, text) in NOTES.items()]


@pytest.fixture
def index(empty, points):
    with empty.updating():
        empty.add(points)
    return empty


def test_an_empty_index_finds_nothing(empty, embedder):
    assert empty.nearest(embedder.embed_one("socket"), [], 5) == []
    assert empty.matching(terms("socket"), [], 5) == []
    assert empty.ids() == set()


def test_dense_search_ranks_by_cosine(index, embedder):
    query = embedder.embed_one("When am I billed?")
    hits = index.nearest(query, [], 2)
    assert len(hits) == 2
    assert hits[0] == (4, pytest.approx(query @ embedder.embed_one(NOTES[4][2]), abs=0.01))


def test_keyword_search_finds_only_shared_words_and_heeds_their_weights(index):
    query = SparseVector([*terms("socket").indices, *terms("templates").indices], [1.0, 5.0])
    found = ids(index.matching(query, [], 10))
    assert found[0] == 3
    assert set(found) == {1, 2, 3, 5}


@pytest.mark.parametrize(
    ("scopes", "expected"),
    [
        ([Scope("kiln")], {1, 2, 5}),
        ([Scope("kiln", ("2.0",))], {2}),
        ([Scope("kiln", ("1.0", None)), Scope("loom")], {1, 3, 5}),
        ([Scope(None)], {4}),
        ([Scope("kiln", ())], set()),
        ([Scope("anvil")], set()),
    ],
)
def test_scopes_bound_both_searches(index, embedder, scopes, expected):
    assert set(ids(index.nearest(embedder.embed_one("socket"), scopes, 10))) == expected
    assert set(ids(index.matching(terms("socket templates invoices"), scopes, 10))) == expected


def test_adding_again_changes_nothing_and_removed_points_are_gone(index, points):
    index.add(points)
    index.remove({1, 4})
    assert index.ids() == {2, 3, 5}
    assert set(ids(index.matching(terms("socket"), [], 10))) == {2, 5}


def test_it_reflects_the_generation_that_it_was_marked_with_until_cleared(index):
    assert not index.reflects("a")
    index.mark("a")
    assert index.reflects("a")
    assert not index.reflects("b")
    index.clear()
    assert not index.reflects("a")
    assert index.ids() == set()


def test_an_unreachable_server_is_a_clear_error(closed_port):
    with pytest.raises(DeskError, match="DESK_QDRANT_URL"):
        ServerIndex(connect(f"http://127.0.0.1:{closed_port}", None), "contract").ids()
