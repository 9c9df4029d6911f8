"""Helpers that several files of tests share."""

import html
import re


def shown(app):
    return "".join([*(each.proto.body for each in app.get("html")), *(each.value for each in app.markdown)])


def outcome(app, title):
    """An experiment's line in the table at the top: whose run, the four counts, and the reasons."""
    line = re.search(f"<tr><th>{title}</th>(.*?)</tr>", shown(app))[1]
    return [html.unescape(cell) for cell in re.findall("<td.*?>(.*?)</td>", line)]
