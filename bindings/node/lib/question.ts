// One run of the user's code, for which a sandbox may be waiting.

import { AsyncLocalStorage } from "node:async_hooks";

import { performIfDirect } from "./bridge.js";
import type { Answer, Target } from "./native.js";

/** An operation that has, or waits for, its turn on a sandbox. */
export interface Caller {
  /** The question whose code asked for it. */
  readonly cause: Question | undefined;
}

const current = new AsyncLocalStorage<Question>();

export class Question {
  readonly callback: Target;
  #callers: readonly Caller[];
  #controller: AbortController | undefined;
  #isAbandoned = false;

  /** `callers` are the operations that may be waiting for the answer. */
  constructor(callback: Target, callers: readonly Caller[]) {
    this.callback = callback;
    this.#callers = callers;
  }

  /** The one whose code is running. */
  static current(): Question | undefined {
    return current.getStore();
  }

  get isAbandoned(): boolean {
    return this.#isAbandoned;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#isAbandoned) {
      this.#controller.abort();
    }
    return this.#controller.signal;
  }

  run<T>(code: () => T): T {
    return current.run(this, code);
  }

  /** Whether `caller` waits for this answer, perhaps by way of other sandboxes. */
  holdsUp(caller: Caller): boolean {
    return this.#callers.some((other) => other === caller || other.cause?.holdsUp(caller));
  }

  /** The user's code has returned, so what it does later holds nothing up. */
  release(): void {
    this.#callers = [];
  }

  /** Only the first counts. A malformed one throws. */
  answer(answer: Answer): void {
    this.release();
    performIfDirect(this.callback, { answer });
  }

  abandon(): void {
    this.#isAbandoned = true;
    this.answer({ error: { message: "the callback was abandoned" } });
    this.#controller?.abort();
  }
}
