"""Strict stand-ins for providers of the Chat Completions API. Each refuses what its provider refuses."""

import re

from tests.providers.provider_server import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    ProviderServer,
    encode_arguments,
    require,
    split_text,
    walk_schema,
)


def build_chunk(delta, finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}], **fields}


def build_usage(output_tokens=OUTPUT_TOKENS):
    return {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": output_tokens,
        "total_tokens": INPUT_TOKENS + output_tokens,
    }


class ChatServer(ProviderServer):
    def validate_request(self, body):
        require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
        pending_ids = set()
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in pending_ids, "a tool message answers no call")
                pending_ids.remove(message["tool_call_id"])
            else:
                require(not pending_ids, "a tool call has no result")
                pending_ids = {call["id"] for call in message.get("tool_calls", ())}
                require(message["content"] or pending_ids, "a message is empty")
        require(not pending_ids, "a tool call has no result")

    def create_call_id(self):
        return f"call_{next(self._serial_numbers):024}"

    def build_message(self, reply):
        message = {"role": "assistant", "content": reply.text or None}
        if reply.calls:
            message["tool_calls"] = [
                {
                    "id": self.create_call_id(),
                    "type": "function",
                    "function": {"name": call.name, "arguments": encode_arguments(call)},
                }
                for call in reply.calls
            ]
        return message

    def build_response(self, reply):
        finish_reason = reply.finish_reason or ("tool_calls" if reply.calls else "stop")
        choice = {"index": 0, "message": self.build_message(reply), "finish_reason": finish_reason}
        return {"object": "chat.completion", "choices": [choice], "usage": build_usage()}

    def build_events(self, response, body):
        (choice,) = response["choices"]
        yield build_chunk({"role": "assistant", "content": ""})
        for key in ("reasoning_content", "content"):
            for piece in split_text(choice["message"].get(key) or ""):
                yield build_chunk({key: piece})
        for index, call in enumerate(choice["message"].get("tool_calls", ())):
            header = call | {"index": index, "function": call["function"] | {"arguments": ""}}
            yield build_chunk({"tool_calls": [header]})
            for piece in split_text(call["function"]["arguments"]):
                yield build_chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        yield build_chunk({}, choice["finish_reason"])
        if "stream_options" in body:
            yield {"choices": [], "usage": response["usage"]}
        yield "[DONE]"


class GeminiServer(ChatServer):
    """Signs the first call of each step, and validates the signatures of the current turn."""

    base_path = "/v1beta/openai"
    schema_keywords = frozenset(
        "type description enum items properties required nullable default minimum maximum "  # noqa: SIM905
        "minItems maxItems minLength maxLength pattern".split()
    )

    def __init__(self):
        super().__init__()
        self.signatures = {}
        self.accepts_placeholder = True

    def build_error(self, message):
        return [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]

    def validate_request(self, body):
        super().validate_request(body)
        for tool in body.get("tools", ()):
            for schema in walk_schema(tool["function"]["parameters"]):
                unknown_keywords = schema.keys() - self.schema_keywords
                require(not unknown_keywords, f"Unknown name {unknown_keywords}: Cannot find field.")
                require(isinstance(schema.get("type"), str), "type must be one name")
                require(schema["type"] != "array" or schema.get("items"), "items: missing field.")
                require(all(v and isinstance(v, str) for v in schema.get("enum", ())), "enum takes strings")
        messages = body["messages"]
        turn_start = max(index for index, message in enumerate(messages) if message["role"] == "user")
        for index, message in enumerate(messages):
            if "tool_calls" not in message:
                continue
            require(
                messages[index - 1]["role"] in ("user", "tool"),
                "Please ensure that function call turn comes immediately after a user turn",
            )
            call = message["tool_calls"][0]
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            if signature and signature != "skip_thought_signature_validator":
                require(signature in self.signatures.values(), "Corrupted thought signature.")
            if index > turn_start:
                require(signature, "Function call is missing a thought_signature in functionCall parts.")
                is_allowed = self.accepts_placeholder or signature in self.signatures.values()
                require(is_allowed, "Corrupted thought signature.")
                # Stricter than the provider, so that a placeholder cannot hide a lost signature.
                require(
                    self.signatures.get(call["id"], signature) == signature, "the test's call was unsigned"
                )

    def build_message(self, reply):
        message = super().build_message(reply)
        if reply.calls:
            call = message["tool_calls"][0]
            self.signatures[call["id"]] = f"c2lnbmF0dXJl{next(self._serial_numbers)}+/=="
            call["extra_content"] = {"google": {"thought_signature": self.signatures[call["id"]]}}
        return message

    def build_events(self, response, body):
        """Each call is whole and has no `index`, usage is cumulative, and calls finish with `stop`."""
        (choice,) = response["choices"]
        for piece in split_text(choice["message"]["content"] or ""):
            yield build_chunk({"content": piece}, usage=build_usage(OUTPUT_TOKENS // 2))
        for call in choice["message"].get("tool_calls", ()):
            yield build_chunk({"tool_calls": [call]}, usage=build_usage(OUTPUT_TOKENS // 2))
        yield build_chunk({}, choice["finish_reason"].replace("tool_calls", "stop"), usage=build_usage())
        yield "[DONE]"


class DeepSeekServer(ChatServer):
    """In thinking mode, a request with tools must return the reasoning of every assistant message."""

    missing_reasoning_message = "The `reasoning_content` in the thinking mode must be passed back to the API."

    def __init__(self):
        super().__init__()
        self.reasoning_by_call_id = {}

    def has_reasoning(self, message):
        return "reasoning_content" in message

    def validate_request(self, body):
        super().validate_request(body)
        response_type = body.get("response_format", {}).get("type")
        require(response_type != "json_schema", "This response_format type is unavailable now")
        for message in body["messages"]:
            if message["role"] == "assistant" and "tools" in body:
                require(self.has_reasoning(message), self.missing_reasoning_message)
                # Stricter than the provider, so that a placeholder cannot hide lost reasoning.
                for call in message.get("tool_calls", ()):
                    expected = self.reasoning_by_call_id.get(call["id"], message["reasoning_content"])
                    require(message["reasoning_content"] == expected, "the test's reasoning was changed")

    def build_message(self, reply):
        message = super().build_message(reply)
        message["reasoning_content"] = f"Consider step {next(self._serial_numbers)} first."
        for call in message.get("tool_calls", ()):
            self.reasoning_by_call_id[call["id"]] = message["reasoning_content"]
        return message


class KimiServer(DeepSeekServer):
    missing_reasoning_message = "thinking is enabled but reasoning_content is missing in assistant message"

    def has_reasoning(self, message):
        return bool(message.get("reasoning_content"))


class MistralServer(ChatServer):
    """Forbids unknown fields, a user message after a tool result, and call IDs not of nine characters."""

    request_fields = frozenset(
        ("model", "messages", "tools", "stream", "temperature", "max_tokens", "response_format")
    )
    message_fields = frozenset(("role", "content", "tool_calls", "tool_call_id", "name"))

    def build_error(self, message):
        return {"object": "error", "message": message, "type": "invalid_request_error", "param": None}

    def create_call_id(self):
        return f"Mi{next(self._serial_numbers):07}"

    def validate_request(self, body):
        messages = body["messages"]
        extra_fields = [
            *(body.keys() - self.request_fields),
            *(key for message in messages for key in message.keys() - self.message_fields),
            *(
                key
                for m in messages
                for call in m.get("tool_calls", ())
                for key in call
                if key == "extra_content"
            ),
        ]
        details = [
            {"type": "extra_forbidden", "loc": ["body", key], "msg": "Extra inputs are not permitted"}
            for key in extra_fields
        ]
        require(not details, {"detail": details}, 422)
        super().validate_request(body)
        previous_role = None
        for message in messages:
            role = message["role"]
            is_allowed = previous_role != "tool" or role in ("assistant", "tool")
            require(is_allowed, f"Unexpected role '{role}' after role 'tool'")
            previous_role = role
            for call in message.get("tool_calls", ()):
                require(
                    re.fullmatch("[a-zA-Z0-9]{9}", call["id"]),
                    f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.",
                )
        require(previous_role in ("user", "tool"), "Expected last role User or Tool")

    def build_message(self, reply):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Consider the request."}]}
        return super().build_message(reply) | {"content": [thinking, {"type": "text", "text": reply.text}]}

    def build_events(self, response, body):
        (choice,) = response["choices"]
        thinking, text = choice["message"]["content"]
        yield build_chunk({"content": [thinking]})
        for piece in split_text(text["text"]):
            yield build_chunk({"content": piece})
        calls = [
            call | {"index": index} for index, call in enumerate(choice["message"].get("tool_calls", ()))
        ]
        finish_reason = choice["finish_reason"].replace("length", "model_length")
        yield build_chunk({"content": "", "tool_calls": calls or None}, finish_reason, usage=build_usage())
        yield "[DONE]"
