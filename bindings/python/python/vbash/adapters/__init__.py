"""A `Sandbox` for agent frameworks. Each module needs the extra of its name.

- `vbash.adapters.deepagents`
- `vbash.adapters.pydantic_ai`
- `vbash.adapters.openai_agents`
"""
