// One sandbox's operations, which run one at a time, in the order of calling.

import * as bridge from "./bridge.js";
import type { Callbacks } from "./callbacks.js";
import { ClosedError, ReentryError } from "./errors.js";
import type { Cancellation, Operation, Target } from "./native.js";
import { type Caller, Question } from "./question.js";

export interface TurnOptions {
  signal?: AbortSignal | undefined;
  /** Hears of the turn before it starts. */
  onQueued?: (turn: Turn) => void;
  /** Takes a reply that came after the signal had fired. */
  onLateReply?: (reply: unknown) => void;
}

export interface Turn extends Caller, bridge.Waiter {
  readonly operation: Operation;
  readonly cancellation: Cancellation;
}

export class Turns {
  readonly callbacks: Callbacks | undefined;
  /** It resolves once the opening has ended, well or not. */
  readonly #opening: Promise<void> | undefined;
  /** It stands for the opening while that runs, since it too may wait for a callback. */
  #opener: Caller | undefined;
  #target: Target | undefined;
  #failure: unknown;
  #running: Turn | undefined;
  readonly #waiting = new Set<Turn>();
  #closing: Promise<void> | undefined;
  #onIdle: (() => void) | undefined;

  constructor(target: Target | Promise<Target>, callbacks: Callbacks | undefined) {
    this.callbacks = callbacks;
    callbacks?.retain();
    if (target instanceof Promise) {
      this.#opening = this.#open(target);
    } else {
      this.#target = target;
    }
  }

  get isClosed(): boolean {
    return this.#closing !== undefined;
  }

  get hasWaiting(): boolean {
    return this.#waiting.size > 0;
  }

  /** It throws at once if the operation cannot be queued. */
  perform<T>(operation: Operation, options: TurnOptions = {}): Promise<T> {
    const cause = Question.current();
    const { signal } = options;
    signal?.throwIfAborted();
    this.#checkUsable(cause);

    return new Promise((resolve, reject) => {
      const abort = (): void => {
        bridge.cancel(turn.cancellation);
        this.#waiting.delete(turn);
        reject(signal?.reason);
      };
      const end = (): void => {
        signal?.removeEventListener("abort", abort);
        this.#end(turn);
      };
      const turn: Turn = {
        operation,
        cause,
        cancellation: bridge.newCancellation(),
        resolve(reply) {
          if (signal?.aborted) {
            options.onLateReply?.(reply);
          }
          resolve(reply as T);
          end();
        },
        reject(error) {
          reject(error);
          end();
        },
      };
      signal?.addEventListener("abort", abort, { once: true });
      options.onQueued?.(turn);
      this.#waiting.add(turn);
      this.#startNext();
    });
  }

  /** Cancels the operation that runs, or that will once the sandbox is open. */
  cancel(): void {
    const [next] = this.#waiting;
    const turn = this.#running ?? next;
    if (turn) {
      bridge.cancel(turn.cancellation);
    }
  }

  warn(text: string): void {
    if (this.callbacks) {
      this.callbacks.warn(text);
    } else {
      bridge.emitWarning(text);
    }
  }

  /** Node's own timeouts are milliseconds, and such a number would here be almost no limit. */
  warnIfMilliseconds(timeout: unknown): void {
    if (typeof timeout === "number" && Number.isFinite(timeout) && timeout >= 1000) {
      this.warn(
        `\`timeout: ${timeout}\` is in seconds; write "${timeout}ms" or "${timeout}s" to say which you mean`,
      );
    }
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #open(opening: Promise<Target>): Promise<void> {
    const opener = { cause: Question.current() };
    this.#opener = opener;
    this.callbacks?.callers.add(opener);
    try {
      this.#target = await opening;
      this.#startNext();
    } catch (error) {
      this.#failure = error;
      this.#rejectWaiting(error);
    } finally {
      this.#opener = undefined;
      this.callbacks?.callers.delete(opener);
    }
  }

  #checkUsable(cause: Question | undefined): void {
    if (this.#failure) {
      throw this.#failure;
    }
    if (this.#closing) {
      throw new ClosedError("the sandbox is closed");
    }
    const holder = this.#running ?? this.#opener;
    if (holder && cause?.holdsUp(holder)) {
      throw new ReentryError(
        "the sandbox cannot be used from a callback that its call is waiting for; " +
          "a command has `files` of its own",
      );
    }
  }

  #startNext(): void {
    for (const turn of this.#waiting) {
      if (this.#running || !this.#target) {
        return;
      }
      this.#waiting.delete(turn);
      try {
        bridge.start(this.#target, turn.operation, turn, turn.cancellation);
        this.#running = turn;
        this.callbacks?.callers.add(turn);
      } catch (error) {
        turn.reject(error);
      }
    }
  }

  #end(turn: Turn): void {
    if (turn !== this.#running) {
      return;
    }
    this.#running = undefined;
    this.callbacks?.callers.delete(turn);
    this.#onIdle?.();
    this.#startNext();
  }

  #rejectWaiting(error: unknown): void {
    for (const turn of this.#waiting) {
      turn.reject(error);
    }
    this.#waiting.clear();
  }

  async #close(): Promise<void> {
    if (this.hasWaiting) {
      this.#rejectWaiting(new ClosedError("the sandbox was closed before this operation's turn"));
    }
    this.cancel();
    if (this.callbacks) {
      // Abandoning a question runs the user's code, which must find the sandbox closed.
      await Promise.resolve();
      this.callbacks.stopWaiting();
    }
    if (this.#opening) {
      await this.#opening;
    }
    if (this.#running) {
      await new Promise<void>((resolve) => (this.#onIdle = resolve));
    }

    const target = this.#target;
    this.#target = undefined;
    try {
      if (target && bridge.performIfDirect(target, "close") === undefined) {
        await bridge.perform(target, "close", undefined, this);
      }
    } finally {
      this.callbacks?.release();
    }
  }
}

/** Opens a sandbox on this thread if that cannot wait, and else on another. */
export function open(options: object, callbacks: Callbacks | undefined): Turns {
  const operation = { open: options };
  const target = bridge.performIfDirect(bridge.library, operation) as Target | undefined;
  if (target) {
    return new Turns(target, callbacks);
  }
  return new Turns(bridge.perform<Target>(bridge.library, operation), callbacks);
}
