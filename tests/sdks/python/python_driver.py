"""The driver of both clients. The argument `async` chooses the asynchronous one."""

import asyncio
import base64
import json
import sys
from datetime import datetime

import emberpod
from emberpod import models

IS_ASYNC = sys.argv[1:] == ["async"]
LOOP = asyncio.new_event_loop()
Client = emberpod.AsyncClient if IS_ASYNC else emberpod.Client
KINDS = {
    emberpod.ValidationError: "validation",
    emberpod.ConfigurationError: "validation",
    emberpod.AuthenticationError: "authentication",
    emberpod.PermissionDeniedError: "permission",
    emberpod.NotFoundError: "not_found",
    emberpod.ConflictError: "conflict",
    emberpod.RateLimitError: "rate_limit",
    emberpod.ServerError: "server",
    emberpod.APIError: "api",
    emberpod.APIConnectionError: "connection",
}


def result(returned):
    return LOOP.run_until_complete(returned) if IS_ASYNC else returned


def items(series, take=None):
    found = []
    try:
        while len(found) != take:
            found.append(result(anext(series) if IS_ASYNC else next(series)))
    except (StopIteration, StopAsyncIteration):
        pass
    result(series.aclose() if IS_ASYNC else series.close())
    return found


def each(field, series, take=None):
    return [getattr(item, field) for item in items(series, take)]


def output(series, take=None):
    total = {"stdout": "", "stderr": ""}
    for event in items(series, take):
        if event.type == "exit":
            total["exit_code"] = event.code
        else:
            total[event.type] += event.data
    return total


def encode(value):
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime):
        return value.isoformat()
    return {name: field for name, field in vars(value).items() if name not in ("raw", "_exact")}


class Driver:
    def __init__(self):
        self.client = Client()
        self.handles = {}

    def keep(self, sandbox):
        self.handles[sandbox.id] = sandbox
        return sandbox

    def scoped(self):
        sandbox = result(self.client.sandboxes.create())

        async def leave():
            async with sandbox:
                raise InterruptedError

        try:
            if IS_ASYNC:
                result(leave())
            else:
                with sandbox:
                    raise InterruptedError
        except InterruptedError:
            return sandbox.id

    def call(self, name, args):
        client = self.client
        match name:
            case "connect":
                result(client.close())
                self.client = Client(**args)
                return None
            case "decode":
                kind = "SandboxInfo" if args["type"] == "Sandbox" else args["type"]
                return getattr(models, kind)(args["value"])
            case "request":
                renamed = {"json": args.pop("body", None), "params": args.pop("query", None)}
                return result(client.request(**args, **renamed))
            case "create":
                return self.keep(result(client.sandboxes.create(**args))).info
            case "get":
                return self.keep(result(client.sandboxes.get(args["sandbox"]))).info
            case "scoped":
                return self.scoped()
            case "list":
                take = args.pop("take", None)
                return each("id", client.sandboxes.list(**args), take)
        if "sandbox" in args:
            return self.call_sandbox(self.handles[args.pop("sandbox")], name, args)

        subject, method = name.split(".")
        function = getattr(getattr(client, f"{subject}s"), method)
        if method == "list":
            return each("name" if subject == "secret" else "id", function(**args))
        if subject == "secret":
            return result(function(**args))
        return result(function(args[subject], *filter(None, [args.get("local")])))

    def call_sandbox(self, sandbox, name, args):
        take = args.pop("take", None)
        files, processes, computer = sandbox.files, sandbox.processes, sandbox.computer
        match name:
            case "pause" | "resume" | "stop":
                returned = getattr(sandbox, name)()
            case "extend":
                returned = sandbox.extend(args["seconds"])
            case "fork":
                return [self.keep(fork).id for fork in result(sandbox.fork(**args))]
            case "run":
                working_dir, timeout = args.pop("cwd", None), args.pop("timeout_seconds", None)
                returned = sandbox.run(**args, working_dir=working_dir, timeout=timeout)
            case "stream":
                return output(sandbox.stream(**args), take)
            case "process.start":
                returned = processes.start(**args)
            case "process.list":
                return each("process_id", processes.list(**args))
            case "process.stream":
                return output(processes.stream(args["process"]), take)
            case "process.stdin":
                returned = processes.stdin(args["process"], args["text"], close=args["close"])
            case "process.get" | "process.kill" | "process.logs" | "process.signal":
                returned = getattr(processes, name.split(".")[1])(args.pop("process"), **args)
            case "file.write":
                returned = files.write(args["path"], base64.b64decode(args["content"]))
            case "file.upload":
                returned = files.upload(args["local"], args["path"])
            case "file.download":
                returned = files.download(args["path"], args["local"])
            case "file.list":
                return each("name", files.list(**args))
            case "file.read" | "file.stat" | "file.mkdir" | "file.delete" | "file.move":
                returned = getattr(files, name.split(".")[1])(**args)
            case "repl.run" if "session" in args:
                returned = sandbox.repl.sessions.run(args["session"], args["code"])
            case "repl.run":
                returned = sandbox.repl.run(**args)
            case "repl.create":
                returned = sandbox.repl.sessions.create(**args)
            case "repl.delete":
                returned = sandbox.repl.sessions.delete(args["session"])
            case "computer.screen":
                returned = computer.screen()
            case "computer.screenshot":
                returned = computer.screenshot(**args)
            case "computer.click":
                returned = computer.mouse("click", **args)
            case "computer.type":
                returned = computer.keyboard("type", **args)
            case "computer.press":
                returned = computer.keyboard("key", **args)
            case "checkpoint.create":
                returned = sandbox.checkpoint(**args)
            case "checkpoint.restore":
                returned = sandbox.restore(args["checkpoint"])
            case "artifact.upload":
                returned = sandbox.upload_artifact(**args)
            case "secret.inject":
                returned = sandbox.inject_secrets(args["names"])
        return result(returned)


driver = Driver()
for line in sys.stdin.buffer:
    request = json.loads(line)
    try:
        reply = {"value": driver.call(request["call"], request["args"])}
    except emberpod.EmberpodError as error:
        reply = {"error": {"kind": KINDS[type(error)], **vars(error)}}
    print(json.dumps(reply, default=encode), flush=True)
