// Files that the user's code supplies.

import { FileError } from "./errors.js";
import type { Answer, ProviderRequest } from "./native.js";
import { isRecord, type MaybePromise, typeOf } from "./values.js";

/** What a provider tells of a file or a folder. */
export type ProvidedFile = { modified?: Date | undefined } & (
  { kind: "file"; size: number; isExecutable?: boolean | undefined } | { kind: "directory" }
);

export type ProvidedEntry = ProvidedFile & { name: string };

/**
 * A tree of files that is mounted like a host folder, and asked only for what commands use.
 *
 * A path is relative to the top of the tree, which is `""`, and has no `.` or `..`. The `code` of an
 * error, such as `ENOENT`, is what the command sees.
 */
export interface Provider {
  /** `null` if there is no such path. */
  stat(path: string): MaybePromise<ProvidedFile | null>;
  /** A folder's entries, in any order. */
  list(path: string): MaybePromise<Iterable<ProvidedEntry> | AsyncIterable<ProvidedEntry>>;
  /** At most `length` bytes, from `offset` on. No bytes mean that the file ends there. */
  read(path: string, offset: number, length: number): MaybePromise<Uint8Array>;
  /** Creates a file, or replaces all of its content. */
  write?(path: string, content: Buffer): unknown;
  createDir?(path: string): unknown;
  removeFile?(path: string): unknown;
  /** Removes an empty folder. */
  removeDir?(path: string): unknown;
  /** Without it, the sandbox copies and removes. */
  rename?(from: string, to: string): unknown;
}

export async function askProvider(provider: Provider, request: ProviderRequest): Promise<Answer> {
  const { path } = request;
  switch (request.kind) {
    case "stat": {
      const file = await provider.stat(path);
      if (file === null) {
        throw new FileError("No such file or directory", "ENOENT");
      }
      return { stat: toStat(file, "stat") };
    }
    case "list": {
      const listing: [string, object][] = [];
      for await (const entry of await provider.list(path)) {
        const stat = toStat(entry, "list");
        listing.push([entry.name, stat]);
      }
      return { listing };
    }
    case "read": {
      const bytes = await provider.read(path, request.offset, request.length);
      if (typeOf(bytes) !== "Uint8Array") {
        throw new TypeError(`read must give a Uint8Array, not ${typeOf(bytes)}`);
      }
      return { bytes };
    }
    case "write":
      return change(provider, "write", path, request.content);
    case "rename":
      return change(provider, "rename", path, request.to);
    case "create_dir":
      return change(provider, "createDir", path);
    case "remove_file":
      return change(provider, "removeFile", path);
    case "remove_dir":
      return change(provider, "removeDir", path);
  }
}

async function change(
  provider: Provider,
  name: keyof Provider,
  ...args: unknown[]
): Promise<Answer> {
  const method = provider[name];
  if (!method) {
    throw new FileError(`the provider has no method ${name}`, "ENOTSUP");
  }
  await Reflect.apply(method, provider, args);
  return "nothing";
}

function toStat(file: ProvidedFile, method: string): object {
  const isFolder = isRecord(file) && file.kind === "directory";
  const isFile = isRecord(file) && file.kind === "file" && Number.isSafeInteger(file.size);
  if (!isFolder && !isFile) {
    throw new TypeError(`${method} must give { kind: "file", size } or { kind: "directory" }`);
  }
  const modified = file.modified ? file.modified.getTime() / 1000 : null;
  if (file.kind === "directory") {
    return { is_folder: true, modified };
  }
  return { size: file.size, is_executable: file.isExecutable ?? false, modified };
}
