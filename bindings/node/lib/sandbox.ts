import { call, type ExecOptions, type Runnable, type SpawnOptions, toCommand } from "./call.js";
import { Changes } from "./changes.js";
import { InvalidRequestError } from "./errors.js";
import { Files } from "./files.js";
import { Job } from "./job.js";
import type { Operation, Target } from "./native.js";
import { openSandbox } from "./opening.js";
import type { Backend, Mount, SandboxOptions } from "./options.js";
import { ExecResult } from "./result.js";
import { OutputStream } from "./stream.js";
import { callTool, listTools, type Tool, type ToolReply } from "./tools.js";
import { Turns } from "./turns.js";
import type { Abortable, Content } from "./values.js";
import {
  checkOptions,
  copyBytes,
  fromNative,
  ignore,
  signalOf,
  toNative,
  toVariables,
} from "./values.js";

/** What holds in a sandbox. */
export interface Enforcement {
  backend: Backend;
  /** The mechanisms in force. */
  layers: string[];
  /** What is not enforced on this machine, and was accepted with `acceptGap`. */
  gaps: string[];
  /** Whether the virtual `python3` and `sqlite3` are installed. */
  hasPython: boolean;
  /** The time of one call in seconds, if there is a limit. */
  timeout?: number;
  /** How many bytes of each stream a result keeps, if there is a limit. */
  maxCapturedOutput?: number;
}

/**
 * A shell whose variables, working folder and files last from one call to the next.
 *
 * Its operations run in the order of calling, awaited or not, and never on the event loop's thread.
 */
export class Sandbox {
  readonly #turns: Turns;
  #files: Files | undefined;

  /**
   * A malformed option throws at once. A sandbox that takes time to open does so in the background,
   * and if that fails, every operation rejects with the error.
   */
  constructor(options?: SandboxOptions);
  /** @internal */
  constructor(fork: Turns);
  constructor(options?: SandboxOptions | Turns) {
    this.#turns = options instanceof Turns ? options : openSandbox(options);
  }

  /** The same as the constructor, but it waits, and so rejects if the sandbox cannot be opened. */
  static async open(options: SandboxOptions & Abortable = {}): Promise<Sandbox> {
    const { signal } = options;
    signalOf({ signal })?.throwIfAborted();
    const sandbox = new Sandbox(
      signal ? ({ ...options, signal: undefined } as SandboxOptions) : options,
    );
    try {
      // Any operation waits for the opening, and rejects with its error.
      await sandbox.#turns.perform("working_dir", { signal });
    } catch (error) {
      sandbox.close().catch(ignore);
      throw error;
    }
    return sandbox;
  }

  get files(): Files {
    this.#files ??= new Files((files, signal) => this.#turns.perform({ files }, { signal }));
    return this.#files;
  }

  /** What commands have done to the overlays. */
  get changes(): Changes {
    return new Changes((changes, signal) => this.#turns.perform({ changes }, { signal }));
  }

  get isClosed(): boolean {
    return this.#turns.isClosed;
  }

  /** Runs a bash script. A status that is not 0, or a limit, is a result and does not reject. */
  async exec(script: Content, options: ExecOptions = {}): Promise<ExecResult> {
    if (Array.isArray(script)) {
      throw new InvalidRequestError("exec takes a script; run takes a program and its arguments");
    }
    return new ExecResult(await call(this.#turns, script, options));
  }

  /** Runs a program. Neither its name nor its arguments are read as shell syntax. */
  async run(argv: readonly Content[], options: ExecOptions = {}): Promise<ExecResult> {
    if (!Array.isArray(argv)) {
      throw new InvalidRequestError(
        "run takes a list of a program and its arguments; exec takes a script",
      );
    }
    return new ExecResult(await call(this.#turns, argv, options));
  }

  /** Starts a call whose output you iterate as it comes. */
  stream(runnable: Runnable, options: ExecOptions = {}): OutputStream {
    return new OutputStream(this.#turns, runnable, options);
  }

  /**
   * Starts a job, from a copy of the shell's state. Only its own `timeout` limits its time, and
   * `signal` kills it.
   */
  async spawn(runnable: Runnable, options: SpawnOptions = {}): Promise<Job> {
    checkOptions(options, ["args", "timeout", "leaveJobs", "signal"]);
    this.#turns.warnIfMilliseconds(options.timeout);
    const { signal } = options;
    const toJob = (target: unknown): Job => new Job(target as Target, this, signal);
    const spawn = toCommand(runnable, options);
    return toJob(await this.#turns.perform({ spawn }, { signal, onLateReply: toJob }));
  }

  /** Those that run, and the last 16 that have ended. */
  async jobs(options: Abortable = {}): Promise<Job[]> {
    const targets = await this.#perform<Target[]>("jobs", options);
    return targets.map((target) => new Job(target, this));
  }

  /** A copy of a virtual sandbox, in constant time. It shares the mounts and the callbacks. */
  async fork(options: Abortable = {}): Promise<Sandbox> {
    const target = await this.#perform<Target>("fork", options);
    return new Sandbox(new Turns(target, this.#turns.callbacks));
  }

  /** The state, for `restore` or the option `snapshot`. It holds no rights and no `secrets`. */
  async snapshot(options: Abortable = {}): Promise<Buffer> {
    return this.#perform("snapshot", options);
  }

  async restore(snapshot: Uint8Array, options: Abortable = {}): Promise<void> {
    await this.#perform({ restore: copyBytes(snapshot, "the snapshot") }, options);
  }

  /** Adds a host path to a virtual sandbox. */
  async mount(mount: Mount, options: Abortable = {}): Promise<void> {
    checkOptions(mount, ["host", "guest", "access"]);
    await this.#perform({ mount: toNative(mount) }, options);
  }

  async unmount(guest: string, options: Abortable = {}): Promise<void> {
    await this.#perform({ unmount: guest }, options);
  }

  /** Describes the policy, or tells why one path, host or variable is allowed or not. */
  async explain(subject?: string, options: Abortable = {}): Promise<string> {
    return this.#perform({ explain: { subject } }, options);
  }

  async enforcement(options: Abortable = {}): Promise<Enforcement> {
    return fromNative(await this.#perform("describe", options));
  }

  /** The shell's working folder, if the backend can tell. */
  async cwd(options: Abortable = {}): Promise<string | undefined> {
    const folder = await this.#perform<Buffer | null>("working_dir", options);
    return folder?.toString();
  }

  /** A virtual shell's exported variables. */
  async variables(options: Abortable = {}): Promise<Record<string, string>> {
    return toVariables(await this.#perform("variables", options));
  }

  /** The tools to give a model. Their descriptions come from the policy. */
  async tools(options: Abortable = {}): Promise<Tool[]> {
    return listTools(this.#turns, options);
  }

  /** Calls one of the `tools` by the name that the model wrote. */
  async callTool(name: string, args: unknown, options: Abortable = {}): Promise<ToolReply> {
    return callTool(this.#turns, name, args, options);
  }

  /** What to tell a model about this sandbox. */
  async systemPrompt(options: Abortable = {}): Promise<string> {
    return this.#perform("system_prompt", options);
  }

  /** Ends the call that runs now, with the termination `cancelled`. Those that wait still run. */
  cancel(): void {
    this.#turns.cancel();
  }

  /** Cancels the running call, rejects those that wait, ends the jobs, and frees everything. */
  close(): Promise<void> {
    return this.#turns.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #perform<T>(operation: Operation, options: Abortable): Promise<T> {
    return this.#turns.perform(operation, { signal: signalOf(options) });
  }
}
