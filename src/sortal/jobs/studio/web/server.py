"""Django under Waitress, with the guard before every request."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import waitress
from django import conf
from django.core.wsgi import get_wsgi_application
from django.http import HttpRequest, HttpResponse, HttpResponseForbidden

from sortal.jobs.common.mentions import as_flag, spelling
from sortal.jobs.studio.desk import Desk
from sortal.jobs.studio.web.guard import HEADERS, HOST, MAX_UPLOAD, Guard

COOKIE = "sortal-studio"
THREADS = 8  # a request waits a moment for its task, and tabs ask side by side
SETTINGS = {
    "ALLOWED_HOSTS": [HOST, "localhost"],
    "FILE_UPLOAD_HANDLERS": ["django.core.files.uploadhandler.TemporaryFileUploadHandler"],
    "LOGGING_CONFIG": None,
    "MIDDLEWARE": [f"{__name__}.guarded"],
    "ROOT_URLCONF": "sortal.jobs.studio.web.views",
    "USE_I18N": False,
}


@contextmanager
def serving(desk: Desk, guard: Guard, sock: socket.socket) -> Iterator[None]:
    if not conf.settings.configured:
        conf.settings.configure(**SETTINGS)
    for chatty in ("django.request", "waitress.queue"):  # they warn of each refusal and each wait
        logging.getLogger(chatty).setLevel(logging.ERROR)
    django = get_wsgi_application()

    def application(environ: dict[str, Any], start_response: Any) -> Any:
        with spelling(as_flag):  # which a screen then turns into its own controls
            return django(environ | {"sortal.desk": desk, "sortal.guard": guard}, start_response)

    server = waitress.create_server(
        application,
        sockets=[sock],
        url_prefix=f"/{guard.path}",
        max_request_body_size=MAX_UPLOAD,
        threads=THREADS,
    )
    threading.Thread(target=server.run, daemon=True).start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        server.trigger.pull_trigger(lambda: server.asyncore.close_all(server._map))


def guarded(
    respond: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        guard, token = request.META["sortal.guard"], request.GET.get("token")
        if why := guard.refusal(
            request.method, request.headers, token, request.COOKIES.get(COOKIE)
        ):
            response = HttpResponseForbidden(why, content_type="text/plain")
        else:
            response = respond(request)
            if guard.is_token(token):
                response.set_cookie(
                    COOKIE, token, path=f"/{guard.path}/", httponly=True, samesite="Lax"
                )
        for name, value in {"Cache-Control": "no-store", **HEADERS}.items():
            response.setdefault(name, value)
        return response

    return middleware
