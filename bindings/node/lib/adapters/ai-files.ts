// The file methods of the AI SDK's sandbox session.

import { addAbortSignal, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { ReadableStream as WebStream } from "node:stream/web";

import type { Experimental_SandboxFileStat, Experimental_SandboxSession } from "ai";

import { FileError } from "../errors.js";
import type { Sandbox } from "../sandbox.js";

type SessionFiles = Omit<Experimental_SandboxSession, "description" | "run" | "spawn">;

interface Place {
  path: string;
  abortSignal?: AbortSignal;
}

/** It leaves `..` to the sandbox, which knows the links. */
export function resolve(base: string, path: string): string {
  return path.startsWith("/") ? path : `${base}/${path}`;
}

export function sessionFiles(box: Sandbox, base: string): SessionFiles {
  const read = ({ path, abortSignal: signal }: Place): Promise<Buffer | null> => {
    return unlessMissing(box.files.read(resolve(base, path), { signal }));
  };
  const write = ({ path, abortSignal: signal }: Place, content: Uint8Array): Promise<void> => {
    return box.files.write(resolve(base, path), content, { signal });
  };

  return {
    readBinaryFile: read,
    async readFile(options) {
      const bytes = await read(options);
      return bytes && new Blob([bytes]).stream();
    },
    async readTextFile(options) {
      const bytes = await read(options);
      const text = bytes?.toString(options.encoding as BufferEncoding | undefined);
      return text === undefined ? null : sliceLines(text, options.startLine, options.endLine);
    },

    writeBinaryFile: (options) => write(options, options.content),
    async writeFile(options) {
      const content = Readable.fromWeb(options.content as WebStream);
      if (options.abortSignal) {
        addAbortSignal(options.abortSignal, content);
      }
      await write(options, await buffer(content));
    },
    async writeTextFile(options) {
      await write(options, Buffer.from(options.content, options.encoding as BufferEncoding));
    },

    stat: ({ path, abortSignal }) => unlessMissing(stat(box, resolve(base, path), abortSignal)),
    async listDirectory({ path, abortSignal: signal }) {
      const folder = resolve(base, path);
      const names = await unlessMissing(box.files.listBytes(folder, { signal }));
      if (!names) {
        return null;
      }
      const entries = [];
      for (const name of names) {
        const entry = Buffer.concat([Buffer.from(`${folder}/`), name]);
        const info = await unlessMissing(box.files.info(entry, { signal }));
        if (info) {
          entries.push({ name: String(name), type: info.kind });
        }
      }
      return entries;
    },
    async deleteFile({ path, abortSignal: signal }) {
      const file = resolve(base, path);
      const info = await unlessMissing(box.files.info(file, { signal }));
      if (info?.kind === "directory") {
        throw new FileError(`${file}: Is a directory`, "EISDIR");
      }
      if (info) {
        await box.files.remove(file, { signal });
      }
      return info !== null;
    },
  };
}

async function unlessMissing<T>(operation: Promise<T>): Promise<T | null> {
  try {
    return await operation;
  } catch (error) {
    if (error instanceof FileError && error.code === "ENOENT") {
      return null;
    }
    throw error;
  }
}

/** Unlike `files.info`, it follows links. */
async function stat(
  box: Sandbox,
  path: string,
  signal?: AbortSignal,
): Promise<Experimental_SandboxFileStat> {
  let info = await box.files.info(path, { signal });
  if (info.kind === "symlink") {
    const resolved = await box.run(["realpath", "-m", "--", path], { signal });
    if (resolved.exitCode === 0) {
      info = await box.files.info(resolved.stdoutBytes.subarray(0, -1), { signal });
    }
  }
  if (info.kind === "symlink") {
    throw new FileError(`${path}: the link cannot be followed`, "ELOOP");
  }
  return { type: info.kind, size: info.size };
}

/** Lines count from 1, and the last one that is asked for comes without its ending. */
function sliceLines(text: string, first = 1, last = Infinity): string {
  const lines = text.split("\n");
  const wanted = lines.slice(Math.max(first - 1, 0), Math.max(last, 0)).join("\n");
  return last < lines.length ? wanted.replace(/\r$/, "") : wanted;
}
