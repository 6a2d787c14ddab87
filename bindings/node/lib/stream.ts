// A call's output, as it comes.

import { StringDecoder } from "node:string_decoder";

import { cancel } from "./bridge.js";
import { call, type ExecOptions, type Runnable } from "./call.js";
import { InvalidRequestError } from "./errors.js";
import type { Question } from "./question.js";
import { type Outcome, toOutcome } from "./result.js";
import type { Turn, Turns } from "./turns.js";
import { ignore } from "./values.js";

/** How much unread output is held before the script waits. */
const BUFFER_BYTES = 1024 * 1024;
/** What a chunk counts for besides its bytes, so that tiny ones are bounded too. */
const CHUNK_OVERHEAD = 256;
const STALL_CHECK_MS = 3000;

export interface Chunk {
  stream: "stdout" | "stderr";
  /** As UTF-8. A character that is split between two chunks is whole in the later one. */
  text: string;
  bytes: Buffer;
}

/** A running call. Iterate it once. Leaving the loop early cancels the call. */
export class OutputStream implements AsyncIterable<Chunk> {
  /** How the call ended. */
  readonly result: Promise<Outcome>;
  readonly #turns: Turns;
  readonly #signal: AbortSignal | undefined;
  readonly #decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  readonly #chunks: Chunk[] = [];
  #unreadBytes = 0;
  #unanswered: Question[] = [];
  #stallCheck: NodeJS.Timeout | undefined;
  #turn: Turn | undefined;
  #wake: () => void = ignore;
  #isIterated = false;
  #isInLoopBody = false;
  #hasEnded = false;

  /** @internal */
  constructor(turns: Turns, runnable: Runnable, options: ExecOptions) {
    this.#turns = turns;
    this.#signal = options?.signal;
    this.result = this.#run(runnable, options);
    // The loop throws it too, and most callers use only one of the two.
    this.result.catch(ignore);
  }

  [Symbol.asyncIterator](): AsyncIterator<Chunk, void> {
    if (this.#isIterated) {
      throw new InvalidRequestError("a stream can be iterated only once");
    }
    this.#isIterated = true;
    const chunks = this.#read();
    return {
      next: () => chunks.next(),
      // A generator's own `return` would wait for the next chunk, which may never come.
      return: async () => {
        if (this.#turn && !this.#hasEnded) {
          cancel(this.#turn.cancellation);
          await this.result.catch(ignore);
        }
        return chunks.return();
      },
    };
  }

  async *#read(): AsyncGenerator<Chunk, void> {
    while (!this.#hasEnded || this.#chunks.length > 0) {
      this.#signal?.throwIfAborted();
      const chunk = this.#take();
      if (chunk) {
        this.#isInLoopBody = true;
        yield chunk;
        this.#isInLoopBody = false;
      } else {
        await new Promise<void>((resolve) => (this.#wake = resolve));
      }
    }
    await this.result;
  }

  async #run(runnable: Runnable, options: ExecOptions): Promise<Outcome> {
    try {
      const result = await call(this.#turns, runnable, options, {
        sink: (fd, bytes, question) =>
          this.#receive(fd === 1 ? "stdout" : "stderr", bytes, question),
        onQueued: (turn) => (this.#turn = turn),
      });
      this.#flushDecoder("stdout");
      this.#flushDecoder("stderr");
      return toOutcome(result);
    } finally {
      this.#hasEnded = true;
      clearInterval(this.#stallCheck);
      this.#resume();
      this.#wake();
    }
  }

  #receive(stream: Chunk["stream"], bytes: Buffer, question: Question): void {
    this.#chunks.push({ stream, text: this.#decoders[stream].write(bytes), bytes });
    this.#unreadBytes += bytes.length + CHUNK_OVERHEAD;
    this.#stallCheck ??= setInterval(() => this.#reportStall(), STALL_CHECK_MS).unref();
    this.#wake();
    if (this.#unreadBytes <= BUFFER_BYTES) {
      question.answer("nothing");
    } else {
      this.#unanswered.push(question);
    }
  }

  /** The output may end within a character. */
  #flushDecoder(stream: Chunk["stream"]): void {
    const text = this.#decoders[stream].end();
    if (text) {
      this.#chunks.push({ stream, text, bytes: Buffer.alloc(0) });
    }
  }

  #take(): Chunk | undefined {
    const chunk = this.#chunks.shift();
    if (chunk) {
      this.#unreadBytes -= chunk.bytes.length + CHUNK_OVERHEAD;
      this.#stallCheck?.refresh();
    }
    if (this.#unreadBytes <= BUFFER_BYTES) {
      this.#resume();
    }
    return chunk;
  }

  #resume(): void {
    for (const question of this.#unanswered.splice(0)) {
      question.answer("nothing");
    }
  }

  /** A slow reader is fine. One that awaits the result, or the sandbox, may wait for ever. */
  #reportStall(): void {
    const isNeglected = !this.#isIterated && this.#unanswered.length > 0;
    const mayAwaitSandbox = this.#isInLoopBody && this.#turns.hasWaiting;
    if (isNeglected || mayAwaitSandbox) {
      clearInterval(this.#stallCheck);
      this.#turns.warn(
        "a stream's output is not being read, and all later operations wait for its call; " +
          "iterate it to its end first, or use spawn() to work beside it",
      );
    }
  }
}
