// What concerns the machine, and no one sandbox.

import { library, perform, performIfDirect } from "./bridge.js";
import { type Abortable, checkOptions, signalOf, toNative } from "./values.js";

export const version = performIfDirect(library, "version") as string;

export interface InstallPythonOptions extends Abortable {
  /** The default is where `sandbox runtime install python` puts it, and every sandbox looks. */
  folder?: string | undefined;
  /** The archive, for a machine with no network. */
  archiveFile?: string | undefined;
  /** A mirror. */
  archiveUrl?: string | undefined;
}

/** Installs the virtual `python3` and `sqlite3`, unless they are there. Gives the runtime's folder. */
export async function installPython(options: InstallPythonOptions = {}): Promise<string> {
  checkOptions(options, ["folder", "archiveFile", "archiveUrl", "signal"]);
  const { signal, ...installation } = options;
  return perform(library, { install_python: toNative(installation) }, signal);
}

/** Tells which backends work on this machine, and how to mend those that do not. */
export async function diagnose(options: Abortable = {}): Promise<string> {
  return perform(library, "diagnose", signalOf(options));
}
