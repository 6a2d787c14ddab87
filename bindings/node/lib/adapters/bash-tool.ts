// A sandbox for the package `bash-tool`.

import type { Sandbox as BashToolSandbox } from "bash-tool";

import { InvalidRequestError } from "../errors.js";
import type { Sandbox } from "../sandbox.js";
import { inFreshShell, toCommandResult, workingFolder } from "./shell.js";

/**
 * The options `sandbox` and `destination` of `createBashTool`. The destination is the sandbox's
 * working folder, since bash-tool's default, `/workspace`, need not exist.
 */
export async function bashToolOptions(
  box: Sandbox,
): Promise<{ sandbox: BashToolSandbox; destination: string }> {
  const folder = await workingFolder(box);
  // bash-tool pastes it between double quotes in each command.
  if (/["$`\\]/.test(folder)) {
    const message = `bash-tool would read the folder's name ${folder} as shell syntax; change \`cwd\``;
    throw new InvalidRequestError(message, { option: "cwd" });
  }
  const sandbox: BashToolSandbox = {
    async executeCommand(command) {
      return toCommandResult(await box.run(inFreshShell(command, folder), { leaveJobs: true }));
    },
    readFile: (path) => box.files.readText(path),
    async writeFiles(files) {
      for (const { path, content } of files) {
        await box.files.write(path, content);
      }
    },
  };
  return { sandbox, destination: folder };
}
