"""The page's Flask application. It answers only its own page, on its own address."""

import secrets
from collections.abc import Collection
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request
from pydantic import BaseModel, ValidationError

from noisybench.auditing.served.desk import ConflictError, Decision, Desk, Json, View
from noisybench.auditing.thumbnails import thumbnail
from noisybench.contracts import InputError

_PICTURE = 1024
_LARGEST_REQUEST = 1 << 22
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
"""Windows takes these from its registry, where they are often wrong."""


class _Question(BaseModel):
    view: View
    decision: Decision | None = None
    undo: str | None = None


def make_app(desk: Desk, token: str, hosts: Collection[str]) -> Flask:
    """Every path starts with the token. `hosts` are the page's own names, with the port."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST
    files = {path.name: path for path in Path(__file__).with_name("page").iterdir()}

    @app.before_request
    def require_own_page() -> None:
        # Another Host is a site whose name was pointed at this machine; another Origin is a site in some other tab.
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        typed = request.path.split("/")[1]
        if host not in hosts or origin not in (None, f"http://{host}"):
            abort(403, "This page answers only at the address that `noisybench review` printed.")
        if not secrets.compare_digest(typed.encode(), token.encode()):
            abort(403, "Open the whole address that `noisybench review` printed. It is new at every start.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    @app.errorhandler(ValidationError)
    def refuse(error: Exception) -> tuple[Json, int]:
        return {"message": str(error)}, 400

    @app.get(f"/{token}/")
    @app.get(f"/{token}/<name>")
    def file(name: str = "index.html") -> Response:
        path = files.get(name) or abort(404)
        return Response(path.read_bytes(), mimetype=_TYPES[path.suffix])

    @app.get(f"/{token}/image/<int:index>")
    def image(index: int) -> Response:
        rows = desk.state.rows
        if rows.data.dataset.kind != "image" or index >= len(rows):
            abort(404)
        return Response(thumbnail(rows.split.inputs[index], _PICTURE) or abort(404), mimetype="image/jpeg")

    @app.post(f"/{token}/card")
    def card() -> Any:
        question = _Question.model_validate(request.get_json())
        try:
            if question.decision:
                return desk.decide(question.view, question.decision)
            return desk.undo(question.view, question.undo) if question.undo else desk.show(question.view)
        except ConflictError as error:
            return desk.show_row(question.view, error.index) | {"message": str(error)}, 409

    @app.post(f"/{token}/files")
    def write_files() -> Json:
        copy = desk.write_files().corrected
        return {"message": f"Wrote {copy}, and the list of what is left." if copy else "Nothing is decided yet."}

    app.get(f"/{token}/about")(desk.about)
    app.get(f"/{token}/labels")(desk.by_label)
    return app
