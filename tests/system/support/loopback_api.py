"""A stand-in for KernelIndex's API on loopback. Its replies must pass the OpenAPI description."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jsonschema

PLAINEST = {"string": "", "number": 0, "integer": 0, "boolean": False, "array": [], "null": None}


def complete(schema, given):
    """The given values, with the plainest valid value in every other required field."""
    kinds = schema.get("type", "null")
    kind = kinds if isinstance(kinds, str) else kinds[-1]
    if isinstance(given, dict) or (given is None and kind == "object"):
        fields, given = schema.get("properties", {}), given or {}
        names = [*schema.get("required", []), *given]
        return {name: complete(fields.get(name, {}), given.get(name)) for name in names}
    if given is not None:
        return given
    return schema["enum"][0] if "enum" in schema else PLAINEST[kind]


class Server:
    """Answers each path with its replies in turn, and then with the last again."""

    def __init__(self, openapi):
        self.paths = openapi["paths"]
        self.replies = {}
        self.requests = []
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.requests.append((self.path, self.headers))
                queue = server.replies.get(self.path) or [server.problem(404, "no such thing")]
                (queue.pop(0) if len(queue) > 1 else queue[0])(self)

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=(0.01,)).start()

    def close(self):
        self.http.shutdown()
        self.http.server_close()

    def asked(self, path):
        return [headers for asked, headers in self.requests if asked == path]

    def document(self, route, status, given):
        responses = self.paths[route]["get"]["responses"]
        schema = responses[str(status)]["content"]["application/json"]["schema"]
        document = complete(schema, given)
        jsonschema.validate(document, schema)
        return json.dumps(document).encode()

    def json(self, route, given):
        return reply(200, self.document(route, 200, given))

    def problem(self, status, detail, headers=None):
        body = self.document("/runs/{idOrDigest}", 404, {"status": status, "detail": detail})
        return reply(status, body, headers)


def reply(status, body=b"", headers=None, cut_at=None):
    def send(handler):
        handler.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body[:cut_at])

    return send


def ranged(body):
    def send(handler):
        start = int(handler.headers["Range"].removeprefix("bytes=").rstrip("-"))
        span = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}
        reply(206, body[start:], span)(handler)

    return send
