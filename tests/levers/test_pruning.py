from support.scenarios import Scenario


class UnusedTools(Scenario):
    setting, commands, quick = "toolprune=auto", ("echo one", "echo two"), ("claude", "codex")

    def prepare(self, agent):
        if agent.name not in self.quick:  # these have few tools of their own to leave out
            agent.add_mcp_server("tickets")
        self.play(agent)  # the evidence, without which nothing is predicted

    def turn_on(self, agent):
        super().turn_on(agent)
        agent.box.te("--host", agent.name, "toolprune", "apply")


SCENARIO = UnusedTools()
