"""Serves the console's one page at each of its addresses, the API reference, and their files."""

from importlib.resources import files

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader
from starlette.types import Scope

_EXAMPLE = str(files("pnpe") / "iris.csv")
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; object-src 'none'"
# With trusted types required, the browser refuses to turn any string into markup.
_CONSOLE_POLICY = f"{_POLICY}; require-trusted-types-for 'script'"
# Swagger UI has its icons in its style sheet.
_REFERENCE_POLICY = f"{_POLICY}; img-src 'self' data:"
# Without no-cache, a browser would mix the scripts of two releases after an upgrade.
_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def install(app: FastAPI) -> None:
    app.mount("/console/static", _Files(packages=[("app.console", "static")]))
    app.mount("/console/swagger", _Files(packages=[("fastapi_swagger", "resources")]))
    app.add_route(
        "/console/iris.csv", lambda _: FileResponse(_EXAMPLE, headers=_HEADERS), include_in_schema=False
    )
    _add_page(app, "console.html", _CONSOLE_POLICY, "/", "/console", "/console/{page:path}")
    _add_page(app, "reference.html", _REFERENCE_POLICY, "/docs")


def _add_page(app: FastAPI, template: str, policy: str, *paths: str) -> None:
    html = Environment(loader=PackageLoader("app.console"), autoescape=True).get_template(template).render()

    async def page(request: Request) -> HTMLResponse:
        return HTMLResponse(html, headers=_HEADERS | {"Content-Security-Policy": policy})

    for path in paths:
        # Not an API route, which would refuse the query that a link in an e-mail may carry.
        app.add_route(path, page, include_in_schema=False)
