"""The keys of a log's rows that are read. The others, over half of the bytes, are not decoded."""

from __future__ import annotations

from typing import Any, TypedDict


class _Block(TypedDict, total=False):
    type: Any
    text: Any
    id: Any
    name: Any
    input: Any
    tool_use_id: Any
    content: Any
    is_error: Any


class _Message(TypedDict, total=False):
    id: Any
    model: Any
    usage: Any
    content: str | list[_Block]


class _Progress(TypedDict, total=False):
    agentId: Any
    message: str | LogRow


class _AnyRow(TypedDict, total=False):
    type: Any
    subtype: Any
    uuid: Any
    timestamp: Any
    requestId: Any
    requestRef: Any
    costUSD: Any
    agentId: Any
    isSidechain: Any
    isMeta: Any
    copyOf: Any
    isCompactSummary: Any
    gitBranch: Any
    compactMetadata: Any
    modelUsage: Any


class LogRow(_AnyRow, total=False):
    promptSource: Any
    permissionMode: Any
    parentToolUseID: Any
    version: Any
    cwd: Any
    message: _Message
    data: _Progress
    shape: Any
    attachment: Any


class _BlockType(TypedDict, total=False):
    type: Any


class _UsageMessage(TypedDict, total=False):
    id: Any
    model: Any
    usage: Any
    content: str | list[_BlockType]


class _UsageProgress(TypedDict, total=False):
    agentId: Any
    message: str | UsageRow


class UsageRow(_AnyRow, total=False):
    """All that counting requests takes."""

    message: _UsageMessage
    data: _UsageProgress
