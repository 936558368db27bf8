import signal
import socket
import ssl

import confined
import pytest
from certificates import self_signed
from samples import PEOPLE, encoded, face, portrait

from demiface.models import cache
from web.serving import SECONDS_TO_HANG, client_of, post, refusal

NO_TOKENS = {"DEMIFACE_TOKEN": None, "DEMIFACE_KIOSK_TOKEN": None}


@pytest.fixture(autouse=True)
def prepared(staff_of, monkeypatch):
    """A confined process has a new home, and would do the one-time work again."""
    staff_of("deep")
    monkeypatch.setenv("DEMIFACE_CACHE", str(cache.folder()))


@pytest.mark.slow
def test_it_prints_a_link_and_keeps_sends_and_logs_nothing(models, tmp_path):
    home, name = tmp_path / "home", "Zebedee Quux"
    # FastAPI would obey these, and here they name a port on which nothing listens.
    tracing = {"FASTAPI_OTEL_AUTO_CONFIGURE": "true", "OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1"}
    large = encoded(portrait(PEOPLE[0], scale=6), "BMP")
    assert len(large) > 2**21
    arguments = "demiface", "serve", "new.db", "--port", 0
    with confined.started(home, *arguments, environment=NO_TOKENS | tracing) as process:
        url, token = process.stdout.readline().strip().split("#token=")
        assert url.startswith("http://127.0.0.1:") and len(token) >= 32
        with client_of(url, token) as client:
            assert post(client, "/people", face(PEOPLE[0], 1), name=name).status_code == 201
            assert post(client, "/identify?explain=true", face(PEOPLE[0], 3)).is_success
            gallery, written = (home / "new.db").read_bytes(), confined.audited(home, "wrote")
            assert post(client, "/identify?explain=true", large).json()["faces"][0]["person"] == name
            assert post(client, "/verify", b"junk", name=name).is_client_error
            assert client.get(f"/people/{name}").is_client_error
        assert confined.audited(home, "wrote") == written
        process.send_signal(signal.SIGINT)
        assert (process.wait(SECONDS_TO_HANG), process.stdout.read()) == (0, "")
    assert (home / "new.db").read_bytes() == gallery
    assert confined.audited(home, "refused") == []
    assert (home / "errors").read_text() == "Serving new.db: 0 people, deep recipe. Ctrl+C stops it.\n"


@pytest.mark.slow
def test_tls_the_log_and_tokens_from_the_environment(own_staff, tmp_path, run):
    certificate, key = self_signed(tmp_path)
    arguments = (
        "demiface",
        "serve",
        own_staff,
        "--port=0",
        "--log",
        "--tls-cert",
        certificate,
        "--tls-key",
        key,
    )
    tokens = {"DEMIFACE_TOKEN": "mine\n", "DEMIFACE_KIOSK_TOKEN": "door"}
    with confined.started(tmp_path / "home", *arguments, environment=tokens) as process:
        url = process.stdout.readline().strip()
        assert url.startswith("https://") and "mine" not in url
        with client_of(url, "mine", verify=ssl.create_default_context(cafile=certificate)) as client:
            assert len(client.get("/people").json()) == len(PEOPLE)
            assert refusal(client.get("/people", headers={"Authorization": "Bearer door"})) == (403, "kiosk")
            post(client, "/identify", face(PEOPLE[0], 2))
    assert [line["person"] for line in run("log", own_staff, "--json").lines] == [PEOPLE[0]]


@pytest.mark.parametrize(
    ("options", "environment", "cause"),
    [
        (["--host", "0.0.0.0"], {}, "--tls-cert"),
        (["--host", "door.test"], {}, "IP address"),
        (["--tls-cert", "missing.pem"], {}, "missing.pem"),
        (["--false-match", "5"], {}, "between 0 and 1"),
        ([], {"DEMIFACE_TOKEN": "same", "DEMIFACE_KIOSK_TOKEN": "same"}, "the same as"),
        ([], {"DEMIFACE_TOKEN": "two words"}, "no spaces"),
    ],
)
def test_an_unsafe_or_senseless_start_is_refused(run, tmp_path, monkeypatch, options, environment, cause):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it went on to listen"))
    finished = run("serve", tmp_path / "new.db", *options)
    assert (finished.status, finished.out) == (2, "")
    assert cause in finished.err
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_named(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = run("serve", tmp_path / "new.db", "--port", taken.getsockname()[1])
    assert finished.status == 2
    assert "--port" in finished.err
    assert list(tmp_path.iterdir()) == []
