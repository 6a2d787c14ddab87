// What the adapters share. Both frameworks expect a fresh shell for each command.

import { InvalidRequestError } from "../errors.js";
import type { Denial, Ending, ExecResult } from "../result.js";
import type { Sandbox } from "../sandbox.js";

/** The folder, the command and the variables are all arguments, and so they stay text. */
const FRESH_SHELL = `
cd -- "$1" || exit
if (($# > 2)); then export -- "\${@:3}" || exit; fi
exec "$BASH" -c -- "$2" bash`;

export interface CommandResult {
  stdout: string;
  stderr: string;
  exitCode: number;
}

export function inFreshShell(
  command: string,
  folder: string,
  env: Record<string, string> = {},
): string[] {
  const assignments = Object.entries(env).map(([name, value]) => {
    if (!/^[A-Za-z_]\w*$/.test(name)) {
      throw new InvalidRequestError(`${JSON.stringify(name)} is not a variable's name`, {
        option: "env",
      });
    }
    return `${name}=${value}`;
  });
  return ["bash", "-c", FRESH_SHELL, "bash", folder, command, ...assignments];
}

export async function workingFolder(sandbox: Sandbox): Promise<string> {
  return (await sandbox.cwd()) ?? (await sandbox.run(["pwd"])).stdout.slice(0, -1);
}

/** Lines that tell the model why a command was ended or blocked. */
export function notesOn(ending: Ending, denials: Denial[]): string[] {
  const messages = denials.map((denial) => denial.message);
  if (ending.termination !== "exited") {
    messages.push(ending.message ?? ending.termination);
  }
  return messages.map((message) => `sandbox: ${message}\n`);
}

/** The notes go first, since frameworks cut a long stream's end off. */
export function toCommandResult(result: ExecResult): CommandResult {
  const notes = notesOn(result, result.denials);
  for (const stream of ["stdout", "stderr"] as const) {
    if (result[`${stream}Truncated`]) {
      notes.push(`sandbox: ${stream} was cut short; raise \`maxCapturedOutput\`\n`);
    }
  }
  return {
    stdout: result.stdout,
    stderr: notes.join("") + result.stderr,
    exitCode: result.exitCode,
  };
}
