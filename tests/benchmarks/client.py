"""An HTTP client on one kept connection, light enough not to be what is measured."""

import json
from http.client import HTTPConnection
from select import select


class Client:
    def __init__(self, port):
        self.connection = HTTPConnection("127.0.0.1", port, timeout=600)

    def send(self, method, path, body=None, key=None):
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
        headers["Accept"] = "application/json, text/event-stream"
        data = None if body is None else json.dumps(body).encode()
        response, answer = self._exchange(method, path, data, headers)
        assert response.status < 300, f"{method} {path}: {response.status} {answer[:300]}"
        return answer

    def post(self, path, body, key):
        return json.loads(self.send("POST", path, body, key))

    def page(self, url, session):
        """Follows redirects, but not to the sign-in page."""
        response, _ = self._exchange("GET", url, None, {"Cookie": session})
        if response.status == 302 and "login" not in (target := response.headers["Location"]):
            self.page(target.partition("#")[0], session)
        else:
            assert response.status == 200, f"{url}: {response.status}"

    def _exchange(self, *request):
        idle = self.connection.sock
        if idle and select([idle], [], [], 0)[0]:  # the server has closed it meanwhile
            self.connection.close()
        self.connection.request(*request)
        response = self.connection.getresponse()
        return response, response.read()
