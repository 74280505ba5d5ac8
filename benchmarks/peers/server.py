"""A plain Starlette server around a peer's functions, with none of lect's guards."""

import socket

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route


def run(json_routes, byte_routes=None):
    """Serve functions of a request's JSON, or of its bytes, under any first part of the path."""

    def route(path, function, is_json):
        async def endpoint(request):
            if is_json:
                return JSONResponse(function(await request.json()))
            return Response(function(await request.body()))

        return Route("/{model}" + path, endpoint, methods=["POST"])

    routes = [route(*pair, True) for pair in json_routes.items()]
    routes += [route(*pair, False) for pair in (byte_routes or {}).items()]
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
    uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="error")).run([listener])
