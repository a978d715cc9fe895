"""A reply in each provider's wire format, both whole and as a stream of events."""

from __future__ import annotations

import json
import uuid
from dataclasses import dataclass

from rig.exchange import Call, Json, Request


@dataclass
class Encoded:
    whole: Json
    events: list[Json]
    closing: str = ""

    @property
    def stream(self) -> str:
        frames = (
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in self.events
        )
        return "".join(frames) + self.closing


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def anthropic_messages(request: Request, text: str, calls: list[Call]) -> Encoded:
    usage = {
        "input_tokens": request.usage.input,
        "cache_read_input_tokens": request.usage.cache_read,
        "cache_creation_input_tokens": request.usage.cache_write,
        "output_tokens": request.usage.output,
    }
    if hour := request.usage.cache_write_1h:
        usage["cache_creation"] = {
            "ephemeral_5m_input_tokens": request.usage.cache_write - hour,
            "ephemeral_1h_input_tokens": hour,
        }
    content = [
        {"type": "tool_use", "id": _id("toolu"), "name": call.name, "input": call.input}
        for call in calls
    ] or [{"type": "text", "text": text}]
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    message = {"id": _id("msg"), "type": "message", "role": "assistant"}
    message |= {"model": request.body.get("model"), "content": content, "usage": usage} | stop
    opening = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(content):
        if calls:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": text}
        events += [
            {"type": "content_block_start", "index": index, "content_block": empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    output = {"output_tokens": request.usage.output}
    events += [{"type": "message_delta", "delta": stop, "usage": output}, {"type": "message_stop"}]
    return Encoded(message, events)


def _response_item(call: Call) -> Json:
    item = {"id": _id("fc"), "call_id": _id("call"), "name": call.name, "status": "completed"}
    if call.namespace:
        item["namespace"] = call.namespace
    if isinstance(call.input, str):
        return item | {"type": "custom_tool_call", "input": call.input}
    return item | {"type": "function_call", "arguments": json.dumps(call.input)}


def openai_responses(request: Request, text: str, calls: list[Call]) -> Encoded:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    items = [_response_item(call) for call in calls] or [
        {"id": _id("msg"), "type": "message", "role": "assistant", "content": content}
    ]
    usage = {
        "input_tokens": request.tokens,
        "input_tokens_details": {"cached_tokens": request.cached},
        "output_tokens": request.usage.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": request.tokens + request.usage.output,
    }
    head = {"id": _id("resp"), "object": "response", "created_at": 0}
    head["model"] = request.body.get("model")
    response = head | {"status": "completed", "output": items, "usage": usage}
    events = [{"type": "response.created", "response": head | {"output": []}}]
    for index, item in enumerate(items):
        for stage in ("added", "done"):
            kind = f"response.output_item.{stage}"
            events.append({"type": kind, "output_index": index, "item": item})
    return Encoded(response, [*events, {"type": "response.completed", "response": response}])


def openai_chat(request: Request, text: str, calls: list[Call]) -> Encoded:
    tool_calls = [
        {
            "index": index,
            "id": _id("call"),
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.input)},
        }
        for index, call in enumerate(calls)
    ]
    message = {"role": "assistant"} | ({"tool_calls": tool_calls} if calls else {"content": text})
    usage = {
        "prompt_tokens": request.tokens,
        "prompt_tokens_details": {"cached_tokens": request.cached},
        "completion_tokens": request.usage.output,
        "total_tokens": request.tokens + request.usage.output,
    }
    finish = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    head = {"id": _id("chatcmpl"), "created": 0, "model": request.body.get("model")}
    whole = {"object": "chat.completion", "choices": [finish | {"message": message}]}
    chunk = head | {"object": "chat.completion.chunk"}
    events = [
        chunk | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        chunk | {"choices": [finish | {"delta": {}}], "usage": usage},
    ]
    return Encoded(head | whole | {"usage": usage}, events, "data: [DONE]\n\n")


BY_PATH_ENDING = {
    "/messages": anthropic_messages,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
}
