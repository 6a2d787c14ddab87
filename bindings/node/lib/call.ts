// Running a script or a program in the sandbox's own shell.

import { addOwner, cancel, emitWarning, type Owner, removeOwner } from "./bridge.js";
import { CancelledError, InvalidRequestError } from "./errors.js";
import { type Input, InputSource } from "./input.js";
import type { Request, Target } from "./native.js";
import { Question } from "./question.js";
import type { NativeResult } from "./result.js";
import type { Turn, TurnOptions, Turns } from "./turns.js";
import type { Abortable, Content, Duration } from "./values.js";
import { checkOptions, copyBytes, isContent } from "./values.js";

/** A script, or a program with its arguments, which are never read as shell syntax. */
export type Runnable = Content | readonly Content[];

export interface SpawnOptions extends Abortable {
  /** A script's `$1`, `$2` and so on. Pass untrusted text here, and never within the script. */
  args?: readonly Content[] | undefined;
  /** In SECONDS, or with a unit, as in `"500ms"`. It cannot lengthen a call's time. */
  timeout?: Duration | undefined;
  /** The job lasts until its daemons end too. A Linux backend otherwise ends them with the script. */
  leaveJobs?: boolean | undefined;
}

export interface ExecOptions extends SpawnOptions {
  /** The default is empty. A stream is read as the command needs it, and destroyed at the end. */
  stdin?: Input | undefined;
  /** Ends the call with its script. What that left running becomes one of the `jobs()`. */
  leaveJobs?: boolean | undefined;
}

/** Takes a piece of output. The script is held up while too many have not been answered. */
export type OutputSink = (fd: 1 | 2, bytes: Buffer, question: Question) => void;

const EXEC_OPTIONS = ["args", "stdin", "timeout", "leaveJobs", "signal"];

export function toCommand(runnable: Runnable, options: SpawnOptions): Record<string, unknown> {
  const command: Record<string, unknown> = {};
  let args = options.args;
  if (args !== undefined && !Array.isArray(args)) {
    throw new InvalidRequestError("`args` must be a list", { option: "args" });
  }
  if (Array.isArray(runnable)) {
    command.program = copyBytes(runnable[0], "the program");
    args = [...runnable.slice(1), ...(args ?? [])];
  } else {
    command.script = copyBytes(runnable, "the script");
  }
  if (args !== undefined) {
    command.args = args.map((arg) => copyBytes(arg, "an argument"));
  }
  if (options.timeout !== undefined) {
    command.timeout = options.timeout === Infinity ? "none" : options.timeout;
  }
  if (options.leaveJobs !== undefined) {
    command.leave_jobs = options.leaveJobs;
  }
  return command;
}

/** `onQueued` hears of the call's turn, by which it can be cancelled. */
export function call(
  turns: Turns,
  runnable: Runnable,
  options: ExecOptions,
  output?: { sink: OutputSink; onQueued(turn: Turn): void },
): Promise<NativeResult> {
  checkOptions(options, EXEC_OPTIONS);
  turns.warnIfMilliseconds(options.timeout);
  const { stdin, signal } = options;
  const exec: Record<string, unknown> = { command: toCommand(runnable, options) };
  let input: InputSource | undefined;
  if (stdin !== undefined && isContent(stdin)) {
    exec.stdin = copyBytes(stdin, "`stdin`");
  } else if (stdin !== undefined) {
    input = new InputSource(stdin);
  }
  if (!input && !output) {
    return perform(turns, exec, { signal });
  }
  return new Streams(input, output?.sink).serve(turns, exec, {
    signal,
    onQueued: output?.onQueued,
  });
}

function perform(turns: Turns, exec: object, options: TurnOptions): Promise<NativeResult> {
  return turns.perform<NativeResult>({ exec }, options).catch((error: unknown) => {
    if (!(error instanceof CancelledError) || options.signal?.aborted) {
      throw error;
    }
    // It was cancelled just before it began, which must look as it does just after.
    return {
      exit_code: 130,
      termination: "cancelled",
      stdout: Buffer.alloc(0),
      stderr: Buffer.alloc(0),
      stdout_truncated: false,
      stderr_truncated: false,
      duration: 0,
      denials: [],
    };
  });
}

/** Answers one call's questions for input and output. */
class Streams implements Owner {
  readonly #input: InputSource | undefined;
  readonly #sink: OutputSink | undefined;
  #turn: Turn | undefined;
  #failure: { error: unknown; unanswered: Question } | undefined;

  constructor(input: InputSource | undefined, sink: OutputSink | undefined) {
    this.#input = input;
    this.#sink = sink;
  }

  async serve(turns: Turns, exec: object, options: TurnOptions): Promise<NativeResult> {
    const owner = addOwner(this);
    const streams = { owner, streams_input: !!this.#input, streams_output: !!this.#sink };
    const onQueued = (turn: Turn): void => {
      this.#turn = turn;
      options.onQueued?.(turn);
    };
    try {
      const result = await perform(turns, { ...exec, ...streams }, { ...options, onQueued });
      if (this.#failure) {
        throw this.#failure.error;
      }
      return result;
    } finally {
      removeOwner(owner);
      this.#input?.close();
    }
  }

  ask(request: Request, _id: number, callback: Target): void {
    const question = new Question(callback, [this.#turn!]);
    if (request.kind === "output") {
      this.#sink!(request.fd, request.bytes, question);
    } else {
      void this.#feed(question);
    }
  }

  abandon(): void {}

  warn(text: string): void {
    emitWarning(text);
  }

  async #feed(question: Question): Promise<void> {
    try {
      question.answer({ bytes: await question.run(() => this.#input!.read()) });
    } catch (error) {
      // It gets no answer, since the script must not take half of its input for all of it.
      this.#failure = { error, unanswered: question };
      cancel(this.#turn!.cancellation);
    }
  }
}
