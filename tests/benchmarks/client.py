"""An HTTP client on one kept connection, light enough not to be what is measured."""

import json
from http.client import HTTPConnection


class Client:
    def __init__(self, port, **headers):
        self.connection, self.headers = HTTPConnection("127.0.0.1", port, timeout=600), headers

    def send(self, method, path, body=None, key=None):
        headers = {"Content-Type": "application/json", **self.headers}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        data = None if body is None else json.dumps(body).encode()
        try:
            self.connection.request(method, path, data, headers)
            response = self.connection.getresponse()
        except ConnectionError:  # the server closes a connection that has been idle
            self.connection.close()
            self.connection.request(method, path, data, headers)
            response = self.connection.getresponse()
        answer = response.read()
        assert response.status < 300, f"{method} {path}: {response.status} {answer[:300]}"
        return answer

    def post(self, path, body, key=None):
        return json.loads(self.send("POST", path, body, key))
