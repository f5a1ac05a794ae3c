import datetime
import ipaddress
import ssl
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import amberdex
from support import SHOP, cli, ids, manifest

A = {"scopes": ["A"], "mode": "lexical"}


def records(word):
    return {"r.jsonl": [{"id": word, "text": "kiln", "scope": "A"}, {"id": "b", "text": "far away", "scope": "B"}]}


def self_signed(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=loopback")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.add_extension(names, False).sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


@pytest.fixture
def site(tmp_path, monkeypatch):
    """index/ over HTTPS. A path that contains `site.broken` gets 503."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path[1:])
            self.send_error(503) if server.broken in self.path else super().do_GET()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "index"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(self_signed(tmp_path / "tls.pem"))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url, server.requests, server.broken = f"https://127.0.0.1:{server.server_port}", [], "nothing"
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "tls.pem"))
    monkeypatch.setenv("AMBERDEX_REFRESH_SECONDS", "0")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_s3_gives_the_local_answers(example, bucket):
    cli("publish", bucket, "--index", example)
    assert amberdex.open(bucket).search("undo a release", **SHOP) == amberdex.open(example).search(
        "undo a release", **SHOP
    )


def test_only_what_a_query_needs_is_fetched_and_only_once(site, build, tmp_path):
    build(records("one"), "default")
    for _ in range(2):
        assert ids(amberdex.open(site.url).search("kiln", **A)) == ["one"]
    needed = [
        file["path"] for role, file in manifest(tmp_path / "index")["segments"][0]["files"].items() if role != "vectors"
    ]
    assert sorted(path for path in site.requests if path != "manifest.json") == sorted(needed)


def test_a_new_build_is_picked_up_and_an_outage_is_survived(site, build):
    build(records("one"))
    index = amberdex.open(site.url)
    assert ids(index.search("kiln", **A)) == ["one"]
    site.broken = "/"
    for reader in (index, amberdex.open(site.url)):
        response = reader.search("kiln", **A)
        assert (ids(response), "last known build" in response.warnings[0]) == (["one"], True)
    build(records("two"))
    site.broken = "data/"
    response = index.search("kiln", **A)
    assert (ids(response), "earlier build" in response.warnings[0]) == (["one"], True)
    site.broken = "nothing"
    response = index.search("kiln", **A)
    assert (ids(response), response.warnings) == (["two"], [])


def test_a_flipped_byte_is_caught_on_every_download(site, build, tmp_path, monkeypatch):
    build({"r.jsonl": records("one")["r.jsonl"][:1]}, "default")
    for number, path in enumerate((tmp_path / "index/data").iterdir()):
        monkeypatch.setenv("AMBERDEX_CACHE", str(tmp_path / f"cache{number}"))
        good = path.read_bytes()
        path.write_bytes(good[:-9] + bytes([good[-9] ^ 1]) + good[-8:])
        assert f"{path.name} does not match" in cli("search", "kiln", "--index", site.url).err
        assert not (tmp_path / f"cache{number}/data" / path.name).exists()
        path.write_bytes(good)


def test_the_download_cache_is_bounded(site, build, tmp_path, monkeypatch):
    monkeypatch.setenv("AMBERDEX_CACHE_MB", "0.02")
    build({"r.jsonl": [{"id": str(n), "text": f"kiln {n}", "scope": str(n)} for n in range(12)]})
    index = amberdex.open(site.url)
    for number in map(str, range(12)):
        assert ids(index.search("kiln", scopes=[number])) == [number]
        assert sum(path.stat().st_size for path in (tmp_path / "downloads/data").iterdir()) <= 0.02 * 2**20


def test_what_is_not_an_index_is_a_clear_error(site):
    with pytest.raises(amberdex.UnusableIndex, match="HTTP 404") as error:
        amberdex.open(f"{site.url}/absent?signature=secret")
    assert "secret" not in str(error.value)
    for location in ("ftp://127.0.0.1/index", "https://127.0.0.1:port", "https://user:pw@127.0.0.1", "s3://"):
        with pytest.raises(amberdex.InvalidRequest):
            amberdex.open(location)
