// Custom commands of the virtual shell.

import { buffer } from "node:stream/consumers";

import { perform, performIfDirect } from "./bridge.js";
import { Files } from "./files.js";
import type { CommandRequest, Operation } from "./native.js";
import type { Question } from "./question.js";
import type { Content, MaybePromise } from "./values.js";
import { copyBytes, ignore, isContent, isRecord, toVariables, typeOf } from "./values.js";

const READ_BYTES = 256 * 1024;

export interface CommandInput extends AsyncIterable<Buffer> {
  /** All that is left. */
  bytes(): Promise<Buffer>;
  /** The same, as UTF-8. */
  text(): Promise<string>;
}

export interface CommandOutput {
  /** Await it to keep pace with the reader. Writes stay in order without that. */
  write(content: Content): Promise<void>;
}

/** What a custom command is given. */
export interface Invocation {
  readonly name: string;
  /** Without the command's name. A script chose them, so do not trust them. */
  readonly args: string[];
  /** The same, exactly, for those that are not UTF-8. */
  readonly argsBytes: Buffer[];
  readonly cwd: string;
  /** The exported variables. */
  readonly env: Record<string, string>;
  readonly stdin: CommandInput;
  readonly stdout: CommandOutput;
  readonly stderr: CommandOutput;
  /** The sandbox's files, from the command's working folder. */
  readonly files: Files;
  /** Fires when a limit, a cancellation or `kill` has ended the command. */
  readonly signal: AbortSignal;
}

/** Nothing for success, an exit status, what to print, or all of them. */
export type CommandResult =
  void | number | Content | { stdout?: Content; stderr?: Content; exitCode?: number };

export type Command = (invocation: Invocation) => MaybePromise<CommandResult>;

/** Runs operations one after another. */
class Sequence {
  readonly #question: Question;
  #last: Promise<unknown> = Promise.resolve();

  constructor(question: Question) {
    this.#question = question;
  }

  perform<T>(command: Operation, signal?: AbortSignal): Promise<T> {
    const next = this.#last.then(() => perform<T>(this.#question.callback, { command }, signal));
    this.#last = next.catch(ignore);
    return next;
  }

  async drain(): Promise<void> {
    await this.#last;
  }
}

/** Gives its exit status. */
export async function runCommand(
  command: Command,
  request: CommandRequest,
  question: Question,
): Promise<number> {
  const effects = new Sequence(question);
  let failedWrite: unknown;
  const output = (operation: string): CommandOutput => ({
    write(content) {
      const bytes = copyBytes(content, "what is written");
      const written = effects.perform<null>({ [operation]: bytes }).then(ignore);
      // The command need not await it, and then fails as it ends.
      written.catch((error: unknown) => (failedWrite ??= error));
      return written;
    },
  });
  const variables = performIfDirect(question.callback, { command: "variables" });
  const invocation: Invocation = {
    name: request.name,
    args: request.args.map(String),
    argsBytes: request.args,
    cwd: String(request.cwd),
    env: toVariables(variables as Buffer[]),
    stdin: input(new Sequence(question)),
    stdout: output("write_stdout"),
    stderr: output("write_stderr"),
    files: new Files((files, signal) => effects.perform({ files }, signal)),
    get signal() {
      return question.signal;
    },
  };

  let status: number;
  try {
    status = finish(await command(invocation), invocation);
  } finally {
    question.release();
    await effects.drain();
  }
  if (failedWrite) {
    throw failedWrite;
  }
  return status;
}

function input(reads: Sequence): CommandInput {
  const stdin: CommandInput = {
    async *[Symbol.asyncIterator]() {
      for (;;) {
        const chunk = await reads.perform<Buffer>({ read: READ_BYTES });
        if (chunk.length === 0) {
          return;
        }
        yield chunk;
      }
    },
    bytes: () => buffer(stdin),
    text: async () => String(await buffer(stdin)),
  };
  return stdin;
}

/** Prints what the command returned, and gives its status. */
function finish(result: unknown, invocation: Invocation): number {
  const { stdout, stderr, exitCode = 0, ...others } = toFields(result);
  const [unknownKey] = Object.keys(others);
  if (unknownKey !== undefined) {
    throw new TypeError(`its result may have stdout, stderr and exitCode, and not ${unknownKey}`);
  }
  const isStatus = typeof exitCode === "number" && Number.isInteger(exitCode);
  if (!isStatus || exitCode < 0 || exitCode > 255) {
    throw new RangeError("its exit status must be a whole number from 0 to 255");
  }
  if (stdout !== undefined) {
    void invocation.stdout.write(stdout as Content);
  }
  if (stderr !== undefined) {
    void invocation.stderr.write(stderr as Content);
  }
  return exitCode;
}

function toFields(result: unknown): Record<string, unknown> {
  if (result === undefined || typeof result === "number") {
    return { exitCode: result };
  }
  if (isContent(result)) {
    return { stdout: result };
  }
  if (isRecord(result)) {
    return result;
  }
  const expected = "an exit status, its output or { stdout, stderr, exitCode }";
  throw new TypeError(`its result must be ${expected}, not ${typeOf(result)}`);
}
