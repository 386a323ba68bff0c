import re
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from studio_server import ask, own_headers, served

import sortal
from sortal.jobs.studio.job import listener
from sortal.jobs.studio.web.guard import MAX_UPLOAD

PAGES = ("/", "/the-path/data", "/the-path/assets/studio.js", "/the-path/download/segments.csv")


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (file := home / "table.csv").write_text("spend\n1\n2\n3\n")
    with served(home) as (desk, guard):
        desk.open(file)
        yield desk, guard


@pytest.mark.parametrize("path", PAGES)
@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=%C3%A9"])
def test_nothing_is_served_without_the_token(studio, path, query):
    assert ask(studio[1].port, path + query).status == 403


def test_the_token_becomes_a_cookie_for_the_studio_alone(studio):
    response = ask(studio[1].port, "/?token=the-token")
    assert response.status == 200
    assert {"HttpOnly", "Path=/the-path/"} <= set(response.headers["Set-Cookie"].split("; "))
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "foreign",
    [
        {"Host": "example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
@pytest.mark.parametrize(("path", "form"), [("/the-path/data", None), ("/the-path/data/retry", {})])
def test_another_page_can_neither_read_nor_act(studio, foreign, path, form):
    headers = own_headers(*studio)
    assert ask(studio[1].port, path, headers, form).status == 200
    assert ask(studio[1].port, path, headers | foreign, form).status == 403


def test_an_action_needs_a_post_and_an_origin(studio):
    headers = own_headers(*studio)
    assert ask(studio[1].port, "/the-path/data/undo", headers).status == 405
    del headers["Origin"]
    assert ask(studio[1].port, "/the-path/data/undo", headers, {}).status == 403


def test_a_page_cannot_name_a_file(studio):
    (desk, guard), headers = studio, own_headers(*studio)
    form = {"option": "dictionary", "value": "other.csv"}
    assert "no setting dictionary" in ask(guard.port, "/the-path/data/option", headers, form).body
    for folder in ("..", "table.csv", "table-studio"):  # the last one's table lies outside it
        said = ask(guard.port, "/the-path/start/resume", headers, {"folder": folder}).body
        assert "no earlier work" in said
    assert ask(guard.port, "/the-path/assets/frame.html", headers).status == 404
    assert desk.work.plan.options == {}


def test_an_upload_past_the_limit_is_refused_unread(studio):
    headers = own_headers(*studio) | {"Content-Length": str(MAX_UPLOAD + 1)}
    assert ask(studio[1].port, "/the-path/start/upload", headers, {}).status == 413


def test_a_missing_file_or_a_taken_port_is_a_clear_error(tmp_path):
    with pytest.raises(sortal.InputError, match="There is no file"):
        sortal.studio(tmp_path / "gone.csv")
    with listener(0) as taken, pytest.raises(sortal.InputError, match="Give another to port="):
        assert taken.getsockname()[0] == "127.0.0.1"
        sortal.studio(port=taken.getsockname()[1])


def test_the_command_prints_its_address_and_a_kill_loses_nothing(tmp_path):
    from sortal.jobs.studio.desk import Desk

    (file := tmp_path / "table.csv").write_text("spend\n1\n2\n3\n")
    words = [sys.executable, "-m", "sortal", "studio", file, "--no-browser", "-o", tmp_path]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = urlsplit(process.stdout.readline().split()[-1])
            first = ask(address.port, f"/?{address.query}")
            base, seen = re.search(
                r'base href="(.*?)".*data-seen="(.*?)"', first.body, re.S
            ).groups()
            headers = {"Cookie": first.headers["Set-Cookie"].split(";")[0], "X-Seen": seen}
            headers["Origin"] = f"http://{address.netloc}"
            ask(address.port, f"{base}data/option", headers, {"option": "noun", "value": "shops"})
            with pytest.raises(sortal.InputError, match="open in another studio"):
                Desk(tmp_path).open(file)
        finally:
            process.kill()
    with Desk(tmp_path) as desk:
        assert desk.open(file).plan.options == {"noun": "shops"}
