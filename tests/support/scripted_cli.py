"""A made-up agent whose command line is a shell script that plays the model."""

import json

from support.bench import MODEL, FakeAgent
from te_core import Capability, Invocation, ModelReply, Usage, hookimpl

USAGE = Usage(input=100, cache_read=1000, output=20)


class AskingAgent(FakeAgent):
    """Set `script` to what the command line does, or call `says`. `questions` lists the calls."""

    capabilities = (*FakeAgent.capabilities, Capability.MODEL_CALLS)

    def __init__(self):
        super().__init__()
        self.questions = []
        self.script = 'printf %s "$REPLY_TEXT"'
        self.text = ""
        self.usage = USAGE

    def says(self, reply):
        self.text = reply if isinstance(reply, str) else json.dumps(reply)

    @hookimpl
    def te_question(self, question):
        self.questions.append(question)
        return Invocation(
            argv=(question.executable or "sh", "-c", self.script),
            stdin=question.prompt,
            variables={"REPLY_TEXT": self.text},
        )

    @hookimpl
    def te_reply(self, finished):
        if finished.exit_code:
            return ModelReply(error=finished.stderr, signed_out="log in" in finished.stderr)
        return ModelReply(text=finished.stdout, model=MODEL, usage=self.usage)
