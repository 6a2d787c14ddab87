// A command that runs on between calls.

import { Readable, Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { TextDecoder } from "node:util";

import { perform, performIfDirect } from "./bridge.js";
import { InvalidRequestError } from "./errors.js";
import type { Operation, Target } from "./native.js";
import { type Denial, type Ending, toDenials } from "./result.js";
import { type Abortable, checkOptions, fromNative, ignore } from "./values.js";

/** The addon copies all that it is offered, however little has room. */
const WRITE_BYTES = 256 * 1024;

interface Status {
  id: number;
  command: string;
  pids: number[];
  is_running: boolean;
  denials: unknown[];
}

/** What a job has printed that nobody had read. */
export interface NewOutput {
  stdout: string;
  stderr: string;
  stdoutBytes: Buffer;
  stderrBytes: Buffer;
  /** How many bytes were dropped before `stdout`. */
  stdoutDropped: number;
  stderrDropped: number;
}

export interface WaitOptions extends Abortable {
  /** In SECONDS. The job runs on after it, as it does after the signal. */
  timeout?: number | undefined;
}

/** It ends with its sandbox. Its methods do not wait for the sandbox's other operations. */
export class Job {
  readonly id: number;
  /** The start of its script, or its program and arguments. */
  readonly command: string;
  readonly #target: Target;
  /** The job would end if this were collected. */
  readonly #sandbox: object;
  readonly #decoders = [newDecoder(), newDecoder()] as const;
  #stopListening: () => void = ignore;
  #stdin: Writable | undefined;
  #stdout: Readable | undefined;
  #stderr: Readable | undefined;

  /** @internal */
  constructor(target: Target, sandbox: object, signal?: AbortSignal) {
    this.#target = target;
    this.#sandbox = sandbox;
    const status = this.#direct<Status>("status");
    this.id = status.id;
    this.command = status.command;

    const kill = (): void => this.kill();
    if (signal?.aborted) {
      kill();
    } else if (signal) {
      signal.addEventListener("abort", kill, { once: true });
      this.#stopListening = () => signal.removeEventListener("abort", kill);
    }
  }

  /** The processes that it started with, by the ids that the sandbox's commands see. */
  get pids(): number[] {
    return this.#direct<Status>("status").pids;
  }

  get isRunning(): boolean {
    return this.#direct<Status>("status").is_running;
  }

  /** What the policy has blocked so far. */
  get denials(): Denial[] {
    return toDenials(this.#direct<Status>("status").denials);
  }

  /** It stays open until you end it. Once the job has ended, a write fails with `EPIPE`. */
  get stdin(): Writable {
    this.#stdin ??= this.#openInput();
    return this.#stdin;
  }

  /** Once you take it, read it or destroy it: the job waits while 1 MiB is unread. */
  get stdout(): Readable {
    this.#stdout ??= this.#openOutput("stdout");
    return this.#stdout;
  }

  get stderr(): Readable {
    this.#stderr ??= this.#openOutput("stderr");
    return this.#stderr;
  }

  /** Takes the output that nobody has read, without waiting for more. */
  newOutput(): NewOutput {
    type Taken = Pick<NewOutput, "stdoutDropped" | "stderrDropped"> &
      Record<"stdout" | "stderr", Buffer>;
    const stream = this.isRunning;
    const { stdout, stderr, ...dropped } = fromNative<Taken>(this.#direct("new_output"));
    return {
      stdout: this.#decoders[0].decode(stdout, { stream }),
      stderr: this.#decoders[1].decode(stderr, { stream }),
      stdoutBytes: stdout,
      stderrBytes: stderr,
      ...dropped,
    };
  }

  /** From now on, a stream that you have not taken keeps only its latest 1 MiB. */
  wait(options?: Abortable): Promise<Ending>;
  /** Gives `undefined` if the job still runs after `timeout`. */
  wait(options: WaitOptions): Promise<Ending | undefined>;
  async wait(options: WaitOptions = {}): Promise<Ending | undefined> {
    checkOptions(options, ["timeout", "signal"]);
    const { timeout, signal } = options;
    if (timeout !== undefined && typeof timeout !== "number") {
      const message = "the `timeout` of a wait must be a number of seconds";
      throw new InvalidRequestError(message, { option: "timeout" });
    }
    const ending = await this.#wait({ wait: { timeout } }, signal);
    if (ending === null) {
      return undefined;
    }
    this.#stopListening();
    return fromNative<Ending>(ending);
  }

  /** Ends all of its processes. `wait` tells when they are gone. */
  kill(): void {
    this.#stopListening();
    this.#direct("kill");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.kill();
    await this.wait();
  }

  #direct<T>(operation: Operation): T {
    return performIfDirect(this.#target, operation) as T;
  }

  #wait(operation: Operation, signal: AbortSignal | undefined): Promise<unknown> {
    return perform(this.#target, operation, signal, this.#sandbox);
  }

  #openInput(): Writable {
    const destroyed = new AbortController();
    const write = async (bytes: Buffer): Promise<void> => {
      let rest = bytes;
      while (rest.length > 0) {
        const count = this.#direct<number>({ write: rest.subarray(0, WRITE_BYTES) });
        rest = rest.subarray(count);
        if (count === 0) {
          await this.#wait("wait_for_room", destroyed.signal);
        }
      }
    };
    const stream = new Writable({
      write: (bytes: Buffer, _encoding, done) => void write(bytes).then(() => done(), done),
      // It also follows `end()`.
      destroy: (error, done) => {
        destroyed.abort();
        this.#direct("close_input");
        done(error);
      },
    });
    // A script that stops reading must not be able to end this process with an unheard error.
    return stream.on("error", ignore);
  }

  #openOutput(name: "stdout" | "stderr"): Readable {
    const destroyed = new AbortController();
    const take = async (): Promise<Buffer | null> => this.#direct({ read: name });
    // Reading at once tells the job that the stream has a reader, so that `wait` drops none of it.
    let first: Promise<Buffer | null> | undefined = take();
    first.catch(ignore);

    const read = async (): Promise<void> => {
      let bytes = await (first ?? take());
      first = undefined;
      while (bytes === null) {
        await this.#wait({ wait_for_output: name }, destroyed.signal);
        bytes = await take();
      }
      // A job that never pauses would otherwise starve timers and sockets.
      await setImmediate();
      stream.push(bytes.length > 0 ? bytes : null);
    };
    const stream = new Readable({
      read: () => void read().catch((error: Error) => stream.destroy(error)),
      destroy: (error, done) => {
        destroyed.abort();
        this.#direct({ close_output: name });
        done(error);
      },
    });
    return stream;
  }
}

function newDecoder(): TextDecoder {
  return new TextDecoder("utf-8", { ignoreBOM: true });
}
