"""A model's change call in a few words, such as `scale checkout 3`."""

from langchain_core.messages import ToolCall

_GENERAL_TOOLS = {"patch_deployment": "patch", "change_objects": "change"}


def summarize_call(call: ToolCall, object_names: str) -> str:
    if verb := _GENERAL_TOOLS.get(call["name"]):
        return f"{verb} {object_names}"
    values = [
        str(value)
        for key, value in call["args"].items()
        if key not in ("name", "namespace", "reason") and type(value) in (str, int)
    ]
    return " ".join([call["name"].replace("_", " "), object_names, *values])
