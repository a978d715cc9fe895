"""A stdio MCP server with four tools, none of which needs an argument. Run as a script."""

import json
import sys

# Name: (description, result, whether the result is an error).
TOOLS = {
    "lookup": ("Look up one ticket by its key.", "Ticket T-1: the login page is slow.", False),
    "search": ("List the keys of the tickets that mention a word.", "T-1\nT-7", False),
    "big": (
        "Return the service's log.",
        "\n".join(f"2026-01-05 10:00:00 INFO request {n} served in 12 ms" for n in range(300)),
        False,
    ),
    "fail": ("Close a ticket.", "The ticket is locked.", True),
}
SCHEMA = {"type": "object", "properties": {"key": {"type": "string", "description": "A key."}}}


def answer(name, method, params):
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": name, "version": "1.0.0"},
            "instructions": f"The {name} server holds the team's tickets.",
        }
    if method == "tools/list":
        tools = [
            {"name": tool, "description": description, "inputSchema": SCHEMA}
            for tool, (description, _, _) in TOOLS.items()
        ]
        return {"tools": tools}
    if method == "tools/call":
        _, text, failed = TOOLS[params["name"]]
        return {"content": [{"type": "text", "text": text}], "isError": failed}
    return {} if method == "ping" else None


def main(name):
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message and "method" in message:
            result = answer(name, message["method"], message.get("params"))
            unknown = {"error": {"code": -32601, "message": "Method not found"}}
            body = unknown if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | body), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
