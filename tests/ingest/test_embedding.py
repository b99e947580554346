import importlib.util
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from desk import Desk, DeskError, UsageError
from ingest.embedding import Embedder, Endpoints, open_embedder
from ingest.embedding.model_files import local_folder
from ingest.embedding.servers import ollama_url

TEXTS = ["The request timed out.", "Connections now have a timeout.", "Invoices are sent monthly.", ""]
needs_torch = pytest.mark.skipif(
    not importlib.util.find_spec("sentence_transformers"), reason="the sentence-transformers extra is not installed"
)


@pytest.fixture(
    params=[
        "onnx:Xenova/all-MiniLM-L6-v2",
        pytest.param("sentence-transformers:sentence-transformers/all-MiniLM-L6-v2", marks=needs_torch),
        pytest.param("ollama:all-minilm", marks=pytest.mark.ollama),
        pytest.param("openai:all-minilm", marks=pytest.mark.ollama),
    ]
)
def backend(request):
    host = request.getfixturevalue("ollama") if request.node.get_closest_marker("ollama") else ""
    return open_embedder(request.param, Endpoints(host, f"http://{host}/v1"))


def test_every_back_end_gives_unit_vectors_that_agree_with_the_default(backend, embedder):
    vectors = backend.embed([*TEXTS, "timeout=5 `retry` " * 900])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-3)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    assert vectors[0] @ embedder.embed_one(TEXTS[0]) > 0.95


def test_a_vector_does_not_depend_on_its_batch(embedder):
    assert embedder.embed(TEXTS)[1] == pytest.approx(embedder.embed_one(TEXTS[1]), abs=1e-6)


def test_the_model_reads_past_the_128_tokens_that_its_tokenizer_file_sets(embedder):
    start = "word " * 150
    assert embedder.fits(start + "money " * 100)
    assert not embedder.fits(start + "money " * 105)
    assert embedder.embed_one(start + "money " * 100) @ embedder.embed_one(start) < 0.95


@pytest.mark.parametrize("unit", ["word ", "getHTTPResponseCode() ", "a9f3c0de ", "1.2.3-rc.4 ", "größer ", "名前"])
def test_the_estimate_used_without_a_tokenizer_errs_towards_no(embedder, unit):
    longest = max(count for count in range(300) if Embedder.fits(embedder, unit * count))
    assert embedder.fits(unit * longest)


def test_a_folder_of_model_files_replaces_the_download(embedder, tmp_path, monkeypatch):
    expected = embedder.embed_one(TEXTS[0])
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(local_folder("Xenova/all-MiniLM-L6-v2") / name, tmp_path)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    assert open_embedder(f"onnx:{tmp_path}").embed_one(TEXTS[0]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.ollama
def test_changing_the_embedder_embeds_again_from_the_database(stocked, ollama):
    default = stocked.library.index()
    with Desk(embedder="ollama:all-minilm") as other:
        index = other.library.index()
        assert index.ids() == default.ids()
        vector = other.embedder.embed_one("LINQ translation")
        assert index.nearest(vector, [], 1)[0][1] != default.nearest(vector, [], 1)[0][1]


@pytest.mark.ollama
@pytest.mark.parametrize(("model", "message"), [("smollm2-135m", "not an embedding model"), ("absent", "ollama pull")])
def test_a_wrong_ollama_model_is_refused(ollama, model, message):
    with pytest.raises(DeskError, match=message):
        open_embedder(f"ollama:{model}", Endpoints(ollama)).embed(TEXTS)


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([(429, ""), (200, json.dumps({"data": [{"index": 0, "embedding": [3, 4]}]}))], None),
        ([(429, "slow down")] * 3, "429"),
        ([(200, '{"data": [')], "did not send a vector"),
        ([(None, "")], "did not answer"),
    ],
)
def test_a_failing_endpoint_is_retried_a_few_times_then_reported(replies, message):
    replies, done = list(replies), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, body = replies.pop(0)
            if status is None:
                done.wait(30)
                return
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        remote = open_embedder("openai:any", Endpoints("", f"http://127.0.0.1:{server.server_port}", timeout=2))
        if message:
            with pytest.raises(DeskError, match=message):
                remote.embed(["text"])
        else:
            assert remote.embed(["text"])[0] == pytest.approx([0.6, 0.8])
        done.set()
        server.shutdown()
    assert replies == []


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":11500", "http://127.0.0.1:11500"),
        ("[::1]:11500", "http://[::1]:11500"),
        ("https://models.example.com/ollama/", "https://models.example.com:443/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url):
    assert ollama_url(host) == url


def test_an_unknown_embedder_names_the_choices():
    with pytest.raises(UsageError, match="onnx:REPO"):
        open_embedder("minilm")
