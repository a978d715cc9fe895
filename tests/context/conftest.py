from support.context_agents import by_file, by_plan, no_switch  # noqa: F401
