// Reviewing what was done to overlays.

import { library, perform } from "./bridge.js";
import { type Abortable, checkOptions, fromNative } from "./values.js";

export interface Change {
  /** Relative in the first folder that was overlaid, usually the workspace, and else absolute. */
  path: string;
  kind: "added" | "modified" | "deleted";
  isFolder: boolean;
  /** Whether the host's file has changed too. */
  isConflict: boolean;
}

/** What `apply` did. Look at `refused`, since a refusal is not an error. */
export interface Applied {
  written: Change[];
  refused: { change: Change; reason: string }[];
  /** What was left out because git ignores it. */
  ignored: string[];
}

export interface ReviewOptions extends Abortable {
  /** As `list` gives them, or absolute. Without it, every change is meant, and with `[]` none. */
  paths?: readonly string[] | undefined;
  /** Whether to take what git ignores too. */
  ignored?: boolean | undefined;
}

type Perform = (review: object, signal: AbortSignal | undefined) => Promise<unknown>;

export class Changes {
  readonly #perform: Perform;

  /** @internal */
  constructor(performReview: Perform) {
    this.#perform = performReview;
  }

  /** Those that a sandbox left in the folder that it had as `keepChangesIn`. */
  static keptIn(folder: string): Changes {
    return new Changes((review, signal) =>
      perform(library, { changes: { folder, review } }, signal),
    );
  }

  /** Those of the folder that a sandbox had as `session`. */
  static ofSession(folder: string): Changes {
    return new Changes((review, signal) => {
      return perform(library, { changes: { folder, is_session: true, review } }, signal);
    });
  }

  async list(options: ReviewOptions = {}): Promise<Change[]> {
    const changes = await this.#review<unknown[]>("list", options);
    return changes.map(toChange);
  }

  /** A text for a person, with the commits. */
  async summary(options: ReviewOptions = {}): Promise<string> {
    return this.#review("summary", options);
  }

  /** A diff for reading, in which binary files are only named. */
  async diff(options: ReviewOptions = {}): Promise<string> {
    return String(await this.#review("diff", options));
  }

  /** A line for each file. */
  async stat(options: ReviewOptions = {}): Promise<string> {
    return String(await this.#review("stat", options));
  }

  /** The exact bytes that `git apply` takes. */
  async patch(options: ReviewOptions = {}): Promise<Buffer> {
    return this.#review("patch", options);
  }

  /** Writes them to the host. */
  async apply(options: ReviewOptions = {}): Promise<Applied> {
    const { written, refused, ignored } = await this.#review<Applied>("apply", options);
    return {
      written: written.map(toChange),
      refused: refused.map(({ change, reason }) => ({ change: toChange(change), reason })),
      ignored,
    };
  }

  async discard(options: ReviewOptions = {}): Promise<void> {
    await this.#review("discard", options);
  }

  #review<T>(action: string, options: ReviewOptions): Promise<T> {
    checkOptions(options, ["paths", "ignored", "signal"]);
    const { paths, ignored = false, signal } = options;
    return this.#perform({ action, paths: structuredClone(paths), ignored }, signal) as Promise<T>;
  }
}

function toChange(native: unknown): Change {
  return fromNative<Change>(native);
}
