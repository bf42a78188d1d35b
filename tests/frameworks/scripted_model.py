"""A model on loopback, behind the APIs of OpenAI, Anthropic and Gemini."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "All done"


class ScriptedModel(ThreadingHTTPServer):
    """Asks for each of `calls` in turn, and then answers.

    `tools` has what it was offered, as a description and a schema by name, and `results` the texts
    that came back.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.tools, self.results = [], {}, []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def next_call(self, tools, results, schema_field):
        if not tools:
            return None
        self.tools = {each["name"]: (each["description"], each[schema_field]) for each in tools}
        self.results = results
        return self.calls[len(results)] if len(results) < len(self.calls) else None


def unique(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def text_of(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def chat_completion(model, request):
    tools = [each["function"] for each in request.get("tools", [])]
    results = [text_of(each["content"]) for each in request["messages"] if each["role"] == "tool"]
    message = {"role": "assistant", "content": ANSWER}
    if call := model.next_call(tools, results, "parameters"):
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        calls = [{"id": unique("call"), "type": "function", "function": function}]
        message |= {"content": None, "tool_calls": calls}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    return {
        "id": unique("chatcmpl"),
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [choice],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def response(model, request):
    given = request["input"]
    results = [text_of(e["output"]) for e in given if e.get("type") == "function_call_output"]
    if call := model.next_call(request.get("tools"), results, "parameters"):
        item = {"type": "function_call", "call_id": unique("call"), "name": call[0]}
        item["arguments"] = json.dumps(call[1])
    else:
        content = [{"type": "output_text", "text": ANSWER, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
    return {
        "id": unique("resp"),
        "object": "response",
        "created_at": 1,
        "model": request["model"],
        "status": "completed",
        "output": [item | {"id": unique("item"), "status": "completed"}],
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
    }


def generate_content(model, request):
    tools = [each for tool in request.get("tools", []) for each in tool["functionDeclarations"]]
    parts = [part for each in request["contents"] for part in each["parts"]]
    replies = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    results = [each.get("output") or each["error"] for each in replies]
    call = model.next_call(tools, results, "parameters_json_schema")
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": ANSWER}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }


def message_events(model, request):
    contents = [each["content"] for each in request["messages"]]
    blocks = [block for each in contents if isinstance(each, list) for block in each]
    results = [text_of(block["content"]) for block in blocks if block["type"] == "tool_result"]
    if call := model.next_call(request.get("tools"), results, "input_schema"):
        block = {"type": "tool_use", "id": unique("toolu"), "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": unique("msg"), "type": "message", "role": "assistant", "content": []}
    ending = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


ROUTES = {
    "/chat/completions": chat_completion,
    "/responses": response,
    ":generateContent": generate_content,
    "/v1/messages": message_events,
}


class Handler(BaseHTTPRequestHandler):
    """It is also the frameworks' proxy, and refuses whatever they would send elsewhere."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        route = next((ROUTES[end] for end in ROUTES if path.endswith(end)), None)
        if not route or not path.startswith("/"):
            return self.send_error(404)
        reply = route(self.server, json.loads(body))
        if isinstance(reply, list):
            kind = "text/event-stream"
            text = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in reply)
        else:
            kind, text = "application/json", json.dumps(reply)
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
