"""Reads card JSON 2.0 as Feishu does: refuses what it refuses, and finds what it would show and ping."""

import json
import re

from markdown_it import MarkdownIt

from tests.support.chat_server import Refusal

PROPERTIES = {
    "markdown": "content text_size text_align",
    "div": "text",
    "plain_text": "content text_size text_color",
    "hr": "",
    "column_set": "columns flex_mode background_style horizontal_spacing",
    "column": "elements width weight background_style padding",
    "button": "text type size width behaviors name form_action_type",
    "form": "name elements",
    "input": "name required width placeholder input_type max_length",
}
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AT = re.compile(r"""<at\s+\w+=["']?(\w+)""")
PERSON = re.compile(r"""<(?:at|person)\s+\w+=["']?(\w+)""")


def need(condition, why):
    if not condition:
        raise Refusal(230099, why)


class Reading:
    def __init__(self, card):
        self.buttons, self.pinged, self.links = [], [], []
        self._elements, self._tables, self._names, self._field = 0, 0, [], None
        if (
            len(
                json.dumps(
                    json.dumps(card, ensure_ascii=False, separators=(",", ":")), ensure_ascii=False
                ).encode()
            )
            > 30_000
        ):
            raise Refusal(230025, "the card is too large")
        need(card.get("schema") == "2.0" and set(card) <= {"schema", "config", "header", "body"}, "not 2.0")
        need(set(card["config"]) <= {"update_multi", "enable_forward", "width_mode", "summary"}, "config")
        need(card["config"].get("update_multi") is True, "update_multi")
        need(set(card.get("header", ())) <= {"title", "subtitle", "template"}, "header")
        title = [card["header"]["title"]] if "header" in card else []
        self.text = self._all(title + card["body"]["elements"])
        need(self._elements <= 200, f"{self._elements} elements")
        need(self._tables <= 5, f"{self._tables} tables")
        need(len(self._names) == len(set(self._names)), "a name is used twice")
        self.pinged = list(dict.fromkeys(self.pinged))

    def _all(self, nodes):
        return "\n".join(filter(None, map(self._node, nodes)))

    def _node(self, node):
        tag = node["tag"]
        need(
            tag in PROPERTIES and set(node) <= {"tag", *PROPERTIES[tag].split()}, f"{tag} has {sorted(node)}"
        )
        self._elements += 1
        self._names += [node["name"]] if "name" in node else []
        match tag:
            case "markdown":
                return self._markdown(node["content"])
            case "plain_text":
                return node["content"]
            case "div":
                return self._node(node["text"])
            case "input":
                self._field = node["name"]
            case "button":
                label, value = self._node(node["text"]), node["behaviors"][0]["value"]
                need(isinstance(value, dict) and len(label) <= 100, "button")
                submits = node.get("form_action_type") == "submit"
                need(not submits or "name" in node, "a form's button needs a name")
                self.buttons.append(
                    {"label": label, "value": value, "field": self._field if submits else None}
                )
        return self._all(node.get("columns") or node.get("elements") or [])

    def _markdown(self, content):
        self.pinged += AT.findall(content)  # Even in code: Feishu does not promise otherwise.
        lines = []
        for token in MARKDOWN.parse(content):
            self._tables += token.type == "table_open"
            if token.type in ("fence", "code_block", "html_block"):
                lines.append(token.content.removesuffix("\n"))
            elif token.type == "inline":
                lines.append("".join(map(self._inline, token.children)))
        return "\n".join(lines)

    def _inline(self, token):
        need(token.type != "image", "an image needs an uploaded key")
        if token.type == "link_open":
            self.links.append(token.attrs["href"])
        if token.type == "html_inline":
            return "".join(f"@{id}" for id in PERSON.findall(token.content))
        return "\n" if token.type.endswith("break") else token.content
