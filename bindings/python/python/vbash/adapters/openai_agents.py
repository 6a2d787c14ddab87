"""The shell tool of the OpenAI Agents SDK. It needs the extra `openai-agents`."""

from collections.abc import Sequence

from vbash import Sandbox
from vbash.adapters._extras import needs_extra
from vbash.adapters._notes import join_lines, notes_on

with needs_extra("openai-agents", "agents"):
    from agents import ShellCallOutcome, ShellCommandOutput, ShellCommandRequest, ShellResult

__all__ = ["SandboxExecutor"]


class SandboxExecutor:
    """Runs a `ShellTool`'s commands in `sandbox`: `ShellTool(executor=SandboxExecutor(sandbox))`.

    `max_output_length` is the most characters in a reply, unless the model asks for another length.
    """

    def __init__(self, sandbox: Sandbox, *, max_output_length: int = 30_000) -> None:
        self.sandbox = sandbox
        self.max_output_length = max_output_length
        self._time_limit = sandbox.enforcement.timeout

    async def __call__(self, request: ShellCommandRequest) -> ShellResult:
        action = request.data.action
        timeout = action.timeout_ms / 1000 if action.timeout_ms else None
        results = [await self.sandbox.aexec(command, timeout=timeout, leave_jobs=True) for command in action.commands]
        notes = ["".join(notes_on(result, self._time_limit, timeout)) for result in results]

        # The SDK would cut a long reply without a word, and the notes would be the first to go.
        length = self.max_output_length if action.max_output_length is None else action.max_output_length
        room = length - sum(len(text) + 1 for text in notes if text)
        longest = _longest_within(room, [len(text) for result in results for text in (result.stdout, result.stderr)])

        outputs = []
        for command, result, text in zip(action.commands, results, notes, strict=True):
            if result.termination == "timeout":
                outcome = ShellCallOutcome("timeout")
            else:
                outcome = ShellCallOutcome("exit", result.exit_code)
            stdout = _clip(result.stdout, longest)
            stderr = join_lines(_clip(result.stderr, longest), text)
            outputs.append(ShellCommandOutput(stdout, stderr, outcome, command))
        return ShellResult(outputs)


def _longest_within(room: int, lengths: Sequence[int]) -> int:
    """The length to cut each text to, so that all fit in `room` and the short ones stay whole."""
    for index, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - index)
        if length > share:
            return max(share, 0)
        room -= length
    return max(lengths, default=0)


def _clip(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    marker = f"\n[cut here: {len(text)} characters in all]\n"
    kept = max(length - len(marker), 0) // 2
    return text[:kept] + marker + text[len(text) - kept :]
