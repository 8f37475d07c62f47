"""Reads Block Kit as Slack does: refuses what it refuses, and finds what it would show, ping and crawl."""

import html
import json
import re

from tests.support.chat_server import Refusal

# For each type: its required properties, and its optional ones.
SHAPES = {
    "header": ("text", "block_id"),
    "section": ("", "text fields accessory block_id expand"),
    "context": ("elements", "block_id"),
    "actions": ("elements", "block_id"),
    "divider": ("", "block_id"),
    "input": ("label element", "block_id hint optional"),
    "rich_text": ("elements", "block_id"),
    "rich_text_section": ("elements", ""),
    "rich_text_quote": ("elements", "border"),
    "rich_text_preformatted": ("elements", "border language"),
    "rich_text_list": ("elements style", "indent offset border"),
    "text": ("text", "style"),
    "link": ("url", "text style unsafe"),
    "user": ("user_id", "style"),
    "usergroup": ("usergroup_id", "style"),
    "broadcast": ("range", ""),
    "plain_text": ("text", "emoji"),
    "mrkdwn": ("text", "verbatim"),
    "button": ("text", "action_id value style url confirm"),
    "plain_text_input": ("", "action_id multiline focus_on_load max_length placeholder"),
}
INLINE = "text link user usergroup broadcast"
CHILDREN = {
    "message": ("header section context actions divider rich_text", 50),
    "modal": ("header section context actions divider rich_text input", 100),
    "context": ("plain_text mrkdwn", 10),
    "actions": ("button", 25),
    "rich_text": ("rich_text_section rich_text_quote rich_text_preformatted rich_text_list", 1000),
    "rich_text_list": ("rich_text_section", 1000),
    "rich_text_section": (INLINE, 1000),
    "rich_text_quote": (INLINE, 1000),
    "rich_text_preformatted": ("text link", 1000),
}
MENTION = re.compile(r"<(?:@|!subteam\^|!)(\w+)(?:\|[^>]*)?>")
LINK = re.compile(r"<(\w+:[^|>]*)(?:\|([^>]*))?>")
BARE_LINK = re.compile(
    r"\bhttps?://[^\s<>`|]+|(?<![\w@./-])(?:[a-z0-9-]+\.)+[a-z]{2,}(?:[:/][^\s<>`|]*)?(?![\w.])"
)


def need(condition, why):
    if not condition:
        raise Refusal("invalid_blocks", why)


class Reading:
    def __init__(self, blocks, text="", surface="message"):
        self.buttons, self.pinged, self.unfurled = [], [], []
        if len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":"))) > 13_200:
            raise Refusal("msg_blocks_too_long")
        if len(text) > 4000:
            raise Refusal("msg_too_long")
        if not (blocks or text):
            raise Refusal("no_text")
        fallback = self._mrkdwn(text, verbatim=False)
        self.text = "\n".join(filter(None, self._children(surface, blocks))) if blocks else fallback
        ids = [button["action_id"] for button in self.buttons]
        need(len(ids) == len(set(ids)), "action_id is not unique")
        self.pinged = list(dict.fromkeys(self.pinged))

    def _children(self, parent, nodes):
        allowed, most = CHILDREN[parent]
        need(0 < len(nodes) <= most, f"{parent} has {len(nodes)} elements")
        return [self._node(node, allowed) for node in nodes]

    def _node(self, node, allowed, longest=3000):
        kind = node.get("type")
        need(kind in allowed.split(), f"{kind} is not allowed here")
        required, optional = (set(names.split()) for names in SHAPES[kind])
        need(required <= set(node) <= {"type", *required, *optional}, f"{kind} has {sorted(node)}")
        match kind:
            case "plain_text" | "mrkdwn":
                need(0 < len(node["text"]) <= longest, f"{kind} has {len(node['text'])} characters")
                return (
                    node["text"] if kind == "plain_text" else self._mrkdwn(node["text"], node.get("verbatim"))
                )
            case "text":
                need(node["text"], "empty text")
                need(set(node.get("style", ())) <= {"bold", "italic", "strike", "code"}, "unknown style")
                return node["text"]
            case "link":
                return self._link(node["url"], node.get("text"))
            case "user" | "usergroup" | "broadcast":
                self.pinged.append(node[required.pop()])
                return "@" + self.pinged[-1]
            case "header":
                return self._node(node["text"], "plain_text", 150)
            case "section":
                fields = node.get("fields", [])
                need(len(fields) <= 10 and (fields or "text" in node), f"section has {len(fields)} fields")
                lines = [self._node(node["text"], "plain_text mrkdwn")] if "text" in node else []
                return "\n".join(lines + [self._node(field, "plain_text mrkdwn", 2000) for field in fields])
            case "button":
                self._node(node["text"], "plain_text", 75)
                need(0 < len(node.get("value", " ")) <= 2000, "button value")
                need(len(node["action_id"]) <= 255, "action_id is too long")
                need(node.get("style", "primary") in ("primary", "danger"), "button style")
                self.buttons.append(node)
                return ""
            case "input":
                self._node(node["element"], "plain_text_input")
                return self._node(node["label"], "plain_text", 2000)
            case "divider" | "plain_text_input":
                return ""
        need(0 <= node.get("indent", 0) <= 8 and node.get("offset", 0) >= 0, "list indent or offset")
        joint = "\n" if kind in ("rich_text", "rich_text_list") else ""
        return joint.join(self._children(kind, node["elements"]))

    def _link(self, url, label):
        if not label or label not in url.partition("://")[2]:
            self.unfurled.append(url)
        return label or url

    def _mrkdwn(self, text, verbatim):
        self.pinged += MENTION.findall(text)
        if not verbatim:
            bare = LINK.sub("", text)
            self.pinged += re.findall(r"(?<![\w<])@(channel|here|everyone)\b", bare)
            self.unfurled += BARE_LINK.findall(bare)
        text = LINK.sub(lambda link: self._link(link[1], link[2]), MENTION.sub(r"@\1", text))
        text = re.sub(r"(?<!\w)\*([^*\n]+)\*(?!\w)|`([^`\n]+)`", lambda styled: styled[1] or styled[2], text)
        return re.sub("&(amp|lt|gt);", lambda escape: html.unescape(escape[0]), text)
