// This thread's connection to the addon: operations go out, and messages come back.

import { MessageChannel } from "node:worker_threads";

import { errorOf, type Failure } from "./errors.js";
import type { Cancellation, Message, Operation, Request, Target } from "./native.js";
import { loadAddon } from "./native.js";

/** What takes the questions of a sandbox and its forks, or those of one call's streams. */
export interface Owner {
  ask(request: Request, id: number, callback: Target): void;
  abandon(id: number): void;
  warn(text: string): void;
}

/** It is held until its operation ends, and so is all that it refers to. */
export interface Waiter {
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** The owner of a sandbox without callbacks. */
export const NO_OWNER = 0;

const bridge = new (loadAddon().Bridge)(deliver);
export const library = bridge.library();

const waiters = new Map<number, Waiter>();
// Weak, since a callback often refers to its sandbox, which could then never be collected.
const owners = new Map<number, WeakRef<Owner>>();
const collectedOwners = new FinalizationRegistry(removeOwner);
let lastId = 0;

// The addon does not keep the event loop alive, so this port does while an operation is pending.
const keepAlive = new MessageChannel();
keepAlive.port1.unref();

// `process.exit()` runs no finalizer.
process.on("exit", () => bridge.closeAll());

/** An id that fits 32 bits, and that `used` does not have. */
function freeId(used: Map<number, unknown>): number {
  do {
    lastId = (lastId % 0x3fffffff) + 1;
  } while (used.has(lastId));
  return lastId;
}

export function addOwner(owner: Owner): number {
  const id = freeId(owners);
  owners.set(id, new WeakRef(owner));
  collectedOwners.register(owner, id, owner);
  return id;
}

export function removeOwner(id: number): void {
  const owner = owners.get(id)?.deref();
  if (owner) {
    collectedOwners.unregister(owner);
  }
  owners.delete(id);
}

export function emitWarning(text: string): void {
  process.emitWarning(text, "SandboxWarning");
}

/** Performs it on this thread, or gives `undefined` if it might have to wait. */
export function performIfDirect(target: Target, operation: Operation): unknown {
  try {
    return bridge.performIfDirect(target, operation);
  } catch (thrown) {
    throw typed(thrown);
  }
}

/** Starts it on another thread. A malformed one throws at once. */
export function start(
  target: Target,
  operation: Operation,
  waiter: Waiter,
  cancellation?: Cancellation,
): void {
  const id = freeId(waiters);
  try {
    bridge.start(target, operation, id, cancellation);
  } catch (thrown) {
    throw typed(thrown);
  }
  waiters.set(id, waiter);
  if (waiters.size === 1) {
    keepAlive.port1.ref();
  }
}

export function newCancellation(): Cancellation {
  return bridge.cancellation();
}

export function cancel(cancellation: Cancellation): void {
  bridge.cancel(cancellation);
}

/** Performs an operation that takes no turn on a sandbox. `held` is not collected meanwhile. */
export async function perform<T>(
  target: Target,
  operation: Operation,
  signal?: AbortSignal,
  held?: object,
): Promise<T> {
  signal?.throwIfAborted();
  const cancellation = newCancellation();
  let abort!: () => void;
  const outcome = new Promise((resolve, reject) => {
    abort = () => {
      cancel(cancellation);
      reject(signal?.reason);
    };
    const waiter = { resolve, reject, held };
    start(target, operation, waiter, cancellation);
  });
  signal?.addEventListener("abort", abort);
  try {
    return (await outcome) as T;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}

function typed(thrown: unknown): unknown {
  const isFailure = typeof thrown === "object" && thrown !== null && "kind" in thrown;
  return isFailure ? errorOf(thrown as Failure) : thrown;
}

function takeWaiter(id: number): Waiter | undefined {
  const waiter = waiters.get(id);
  waiters.delete(id);
  if (waiters.size === 0) {
    keepAlive.port1.unref();
  }
  return waiter;
}

function deliver(message: Message, value: unknown): void {
  if (message.kind === "finished") {
    return takeWaiter(message.id)?.resolve(value);
  }
  if (message.kind === "failed") {
    return takeWaiter(message.id)?.reject(errorOf(message.failure));
  }

  const owner = owners.get(message.owner)?.deref();
  if (message.kind === "warning") {
    return owner ? owner.warn(message.text) : emitWarning(message.text);
  }
  if (message.kind === "abandoned") {
    return owner?.abandon(message.id);
  }
  if (owner) {
    return owner.ask(message, message.id, value as Target);
  }
  performIfDirect(value as Target, { answer: { error: { message: "the sandbox is closed" } } });
}
