// A call's standard input, from a stream or an iterable.

import { Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";

import { InvalidRequestError } from "./errors.js";
import { type Content, ignore, toBytes, typeOf } from "./values.js";

/** Text, bytes, a Node or web stream, or any iterable of text or bytes. */
export type Input = Content | Iterable<Content> | AsyncIterable<Content> | { getReader(): unknown };

export class InputSource {
  readonly #stream: Readable;
  readonly #chunks: AsyncIterator<unknown>;

  constructor(source: unknown) {
    this.#stream = toReadable(source);
    // It may fail before the call's turn. The first read then tells of that.
    this.#stream.on("error", ignore);
    this.#chunks = this.#stream[Symbol.asyncIterator]();
  }

  /** No bytes mean the end. */
  async read(): Promise<Uint8Array> {
    for (;;) {
      const { done, value } = await this.#chunks.next();
      const bytes = done ? Buffer.alloc(0) : toBytes(value, "a piece of `stdin`");
      if (done || bytes.length > 0) {
        return bytes;
      }
    }
  }

  close(): void {
    this.#stream.destroy();
  }
}

function toReadable(source: unknown): Readable {
  if (source instanceof Readable) {
    return source;
  }
  const object = Object(source) as object;
  if ("getReader" in object) {
    return Readable.fromWeb(object as ReadableStream, { objectMode: true, highWaterMark: 0 });
  }
  if (Symbol.asyncIterator in object || Symbol.iterator in object) {
    // Without reading ahead, a generator may fill one buffer again and again.
    return Readable.from(object as AsyncIterable<unknown>, { highWaterMark: 0 });
  }
  const expected = "a string, a Uint8Array, a stream or an iterable";
  const message = `\`stdin\` must be ${expected}, not ${typeOf(source)}`;
  throw new InvalidRequestError(message, { option: "stdin" });
}
