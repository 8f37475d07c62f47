"""A strict stand-in for OpenAI with a current reasoning model, whose tools work only on `/responses`."""

from aiohttp import web

from tests.providers.provider_server import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    ProviderServer,
    RefusalError,
    encode_arguments,
    require,
    split_text,
    walk_schema,
)

CHAT_REFUSAL = (
    "Function tools with reasoning_effort are not supported for team-model in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)
_PARAMETERS = {
    "model",
    "input",
    "tools",
    "stream",
    "store",
    "include",
    "reasoning",
    "text",
    "max_output_tokens",
}


class ResponsesServer(ProviderServer):
    path = "/responses"

    def __init__(self):
        super().__init__()
        self.encrypted_contents = {}
        self.following_item_ids = {}

    def _routes(self):
        return [*super()._routes(), web.post("/v1/chat/completions", self._refuse_chat_request)]

    async def _refuse_chat_request(self, _request):
        return self._refuse_request(RefusalError(CHAT_REFUSAL))

    def validate_request(self, body):
        for key in body:
            require(key in _PARAMETERS, f"Unsupported parameter: '{key}'.")
        require(body.get("store") is False, "the test forbids storing cluster data")
        for tool in body.get("tools", ()):
            require("name" in tool, "Missing required parameter: 'tools[0].name'.")
            require(tool.get("strict") is False, "the test forbids strict mode")
            require(
                not tool["parameters"].keys() & {"anyOf", "oneOf", "allOf"}, "Invalid schema: top-level union"
            )
            for schema in walk_schema(tool["parameters"]):
                require(schema.get("type") != "array" or "items" in schema, "array schema missing items")
        items = body["input"]
        item_ids = [item.get("id") for item in items]
        pending_ids = set()
        for item, next_id in zip(items, [*item_ids[1:], None], strict=True):
            match item.get("type", "message"):
                case "reasoning":
                    require("summary" in item, "Missing required parameter: 'summary'.")
                    require("encrypted_content" in item, f"Item with id '{item['id']}' not found.", 404)
                    is_valid = item["encrypted_content"] == self.encrypted_contents.get(item["id"])
                    require(is_valid, "The encrypted content could not be verified.")
                    is_followed = next_id == self.following_item_ids[item["id"]]
                    require(
                        is_followed,
                        "Item of type 'reasoning' was provided without its required following item.",
                    )
                case "function_call":
                    require(item.get("id", "fc").startswith("fc"), "Expected an ID that begins with 'fc'.")
                    pending_ids.add(item["call_id"])
                case "function_call_output":
                    require(item["call_id"] in pending_ids, "No tool call found for function call output.")
                    pending_ids.remove(item["call_id"])
                case _:
                    require(item["role"] != "tool" and "tool_calls" not in item, "Invalid value in 'input'.")
        require(not pending_ids, "No tool output found for function call.")
        for reasoning_id, following_id in self.following_item_ids.items():
            is_paired = following_id not in item_ids or reasoning_id in item_ids
            require(is_paired, "Item was provided without its required 'reasoning' item.")

    def build_response(self, reply):
        number = next(self._serial_numbers)
        items = []
        if reply.text:
            items.append(
                {
                    "type": "message",
                    "id": f"msg_{number}",
                    "role": "assistant",
                    "phase": "commentary" if reply.calls else "final_answer",
                    "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
                }
            )
        items += [
            {
                "type": "function_call",
                "id": f"fc_{number}_{index}",
                "call_id": f"call_{number:020}_{index}",
                "name": call.name,
                "arguments": encode_arguments(call),
            }
            for index, call in enumerate(reply.calls)
        ]
        reasoning = {
            "type": "reasoning",
            "id": f"rs_{number}",
            "summary": [],
            "encrypted_content": f"gAAAA{number}",
        }
        self.encrypted_contents[reasoning["id"]] = reasoning["encrypted_content"]
        self.following_item_ids[reasoning["id"]] = items[0]["id"]
        reason = {"length": "max_output_tokens"}.get(reply.finish_reason, reply.finish_reason)
        return {
            "object": "response",
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": [reasoning, *items],
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }

    def build_events(self, response, body):
        yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
        for index, item in enumerate(response["output"]):
            empty_fields = {
                key: item[key][:0] for key in ("encrypted_content", "content", "arguments") if key in item
            }
            yield {"type": "response.output_item.added", "output_index": index, "item": item | empty_fields}
            for piece in split_text(item["content"][0]["text"] if "content" in item else ""):
                yield {"type": "response.output_text.delta", "output_index": index, "delta": piece}
            for piece in split_text(item.get("arguments", "")):
                yield {
                    "type": "response.function_call_arguments.delta",
                    "output_index": index,
                    "delta": piece,
                }
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        yield {"type": f"response.{response['status']}", "response": response}
