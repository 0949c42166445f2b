"""Reads a page's text and links without a browser."""

import re
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.ids, self._words = [], set(), []
        self.feed(re.sub(r"(?s)<(style|script|svg).*?</\1>", " ", html))

    @property
    def text(self):
        return " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.ids.add(attributes.get("id"))
        if tag == "a":
            self.links.append(attributes["href"])
        elif tag not in ("span", "b", "code"):
            self._words.append(" ")

    def handle_data(self, data):
        self._words.append(data)
