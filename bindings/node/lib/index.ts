export type { ExecOptions, Runnable, SpawnOptions } from "./call.js";
export { type Applied, type Change, Changes, type ReviewOptions } from "./changes.js";
export type {
  Command,
  CommandInput,
  CommandOutput,
  CommandResult,
  Invocation,
} from "./commands.js";
export {
  CancelledError,
  ClosedError,
  ConfigError,
  FileError,
  InternalError,
  InvalidRequestError,
  InvalidStateError,
  NotPermittedError,
  ReentryError,
  RefusedError,
  SandboxError,
  UnavailableError,
  UnsupportedError,
} from "./errors.js";
export type { SandboxEvent } from "./events.js";
export type { FileInfo, Files, RecursiveOptions } from "./files.js";
export type { Input } from "./input.js";
export type { Job, NewOutput, WaitOptions } from "./job.js";
export { diagnose, installPython, type InstallPythonOptions, version } from "./machine.js";
export type * from "./options.js";
export type { ProvidedEntry, ProvidedFile, Provider } from "./providers.js";
export type { Denial, Ending, ExecResult, Outcome, Termination } from "./result.js";
export { type Enforcement, Sandbox } from "./sandbox.js";
export type { Chunk, OutputStream } from "./stream.js";
export type { Tool, ToolReply } from "./tools.js";
export type { Abortable, Content, Duration } from "./values.js";
