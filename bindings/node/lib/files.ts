// A sandbox's files, with the rights that its commands have.

import { FileError } from "./errors.js";
import type { Operation } from "./native.js";
import { type Abortable, checkOptions, type Content, copyBytes, signalOf } from "./values.js";

export interface FileInfo {
  kind: "file" | "directory" | "symlink" | "other";
  /** In bytes. */
  size: number;
  /** The permission bits, such as `0o644`. */
  mode: number;
}

export interface RecursiveOptions extends Abortable {
  recursive?: boolean | undefined;
}

type Perform = (operation: Operation, signal: AbortSignal | undefined) => Promise<unknown>;

/** A relative path starts at the working folder. A failure is a `FileError` with a `code`. */
export class Files {
  readonly #perform: Perform;

  /** @internal */
  constructor(perform: Perform) {
    this.#perform = perform;
  }

  async read(path: Content, options: Abortable = {}): Promise<Buffer> {
    return this.#do("read", path, {}, signalOf(options));
  }

  /** As UTF-8. */
  async readText(path: Content, options: Abortable = {}): Promise<string> {
    return String(await this.read(path, options));
  }

  /** Creates or overwrites a file, and creates its parents. A failure leaves the old content. */
  async write(path: Content, content: Content, options: Abortable = {}): Promise<void> {
    await this.#do(
      "write",
      path,
      { content: copyBytes(content, "the content") },
      signalOf(options),
    );
  }

  /** With `recursive`, it also creates the parents, and the folder may exist. */
  async createDir(path: Content, options: RecursiveOptions = {}): Promise<void> {
    checkOptions(options, ["recursive", "signal"]);
    await this.#do("create_dir", path, { recursive: options.recursive ?? false }, options.signal);
  }

  /** Removes a file, a link or an empty folder, or with `recursive` any folder. */
  async remove(path: Content, options: RecursiveOptions = {}): Promise<void> {
    checkOptions(options, ["recursive", "signal"]);
    await this.#do("remove", path, { recursive: options.recursive ?? false }, options.signal);
  }

  /** The names in a folder, sorted. */
  async list(path: Content, options: Abortable = {}): Promise<string[]> {
    return (await this.listBytes(path, options)).map(String);
  }

  /** The same, exactly, for names that are not UTF-8. */
  async listBytes(path: Content, options: Abortable = {}): Promise<Buffer[]> {
    return this.#do("list", path, {}, signalOf(options));
  }

  /** A symbolic link is described itself, and not followed. */
  async info(path: Content, options: Abortable = {}): Promise<FileInfo> {
    return this.#do("info", path, {}, signalOf(options));
  }

  async #do<T>(
    name: string,
    path: Content,
    more: object,
    signal: AbortSignal | undefined,
  ): Promise<T> {
    const bytes = copyBytes(path, "the path");
    try {
      return (await this.#perform({ [name]: { path: bytes, ...more } }, signal)) as T;
    } catch (error) {
      if (error instanceof FileError) {
        error.path ??= String(bytes);
      }
      throw error;
    }
  }
}
