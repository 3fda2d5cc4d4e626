"""Fills in a page's form as a browser would, so that tests post what the page really offers."""

from html.parser import HTMLParser


class FormValues(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.values, self._open = {}, None
        self.feed(html[html.index("<main") :])

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        unticked = attrs.get("type") in ("checkbox", "radio") and "checked" not in attrs
        if tag == "input" and "name" in attrs and not unticked:
            default = "on" if attrs.get("type") == "checkbox" else ""
            self.values.setdefault(attrs["name"], []).append(attrs.get("value") or default)
        elif tag in ("select", "textarea"):
            self._open = (tag, self.values.setdefault(attrs["name"], []))
            self._open[1].append(None if tag == "select" else "")
        elif tag == "option" and (self._open[1][-1] is None or "selected" in attrs):
            self._open[1][-1] = attrs["value"] or ""

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self._open[1][-1] += data.lstrip("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


def opened(client, url):
    return FormValues(client.get(url).text).values


def submit(client, url, form=None, **changes):
    typed = {name.replace("__", "-"): value for name, value in changes.items()}
    return client.post(url, (form or opened(client, url)) | typed, follow=True)
