"""Reads a page's text and links without a browser."""

from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.ids, self._words, self._hidden = [], set(), [], False
        self.feed(html)

    @property
    def text(self):
        return " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.ids.add(attributes.get("id"))
        self._hidden = tag in ("style", "script")
        if tag == "a":
            self.links.append(attributes["href"])
        elif tag not in ("span", "b", "code"):
            self._words.append(" ")

    def handle_data(self, data):
        if not self._hidden:
            self._words.append(data)

    def handle_endtag(self, tag):
        self._hidden = False
