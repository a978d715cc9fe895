from support.scenarios import Scenario

# A log, since Copilot CLI shortens a test run by itself.
SERVICE = """#!/bin/sh
for n in $(seq 200); do echo "10:00:00 INFO job $n of batch $1 is done after 3 ms"; done
"""


class NoisyService(Scenario):
    setting, commands = "compact=on", tuple(f"bin/service {n}" for n in range(4))

    def prepare(self, agent):
        agent.box.write("bin/service", SERVICE).chmod(0o755)


SCENARIO = NoisyService()
