// Checking and converting the plain values that users give.

import { InvalidRequestError } from "./errors.js";

/** Text, which is written as UTF-8, or bytes. */
export type Content = string | Uint8Array;

export type MaybePromise<T> = T | PromiseLike<T>;

/** SECONDS, not milliseconds, or text with a unit, such as `"500ms"` or `"2m"`, or `"none"`. */
export type Duration = number | string;

export interface Abortable {
  /** Ends the operation, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export function isContent(value: unknown): value is Content {
  // Not `instanceof`, which fails on the arrays of another realm, as under Jest.
  return typeof value === "string" || typeOf(value) === "Uint8Array";
}

/** Whether it is an object of keys and values, and not a list, a Map or a promise. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeOf(value) === "Object";
}

/** A name such as `Number` or `Map`. A message shows this and not the value, which may be secret. */
export function typeOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

export function toBytes(value: unknown, what: string): Uint8Array {
  if (!isContent(value)) {
    throw new InvalidRequestError(`${what} must be a string or a Uint8Array, not ${typeOf(value)}`);
  }
  return typeof value === "string" ? Buffer.from(value) : value;
}

/** The same, for an operation that may wait while the caller reuses its buffer. */
export function copyBytes(value: unknown, what: string): Uint8Array {
  const bytes = toBytes(value, what);
  return bytes === value ? Buffer.from(bytes) : bytes;
}

/** Refuses what is not in `known`, since a mistyped limit must not pass for none. */
export function checkOptions(options: object, known: readonly string[]): void {
  if (!isRecord(options)) {
    throw new InvalidRequestError(`the options must be an object, not ${typeOf(options)}`);
  }
  for (const option of Object.keys(options)) {
    if (!known.includes(option)) {
      const message = `there is no option \`${option}\` here; there are ${known.join(", ")}`;
      throw new InvalidRequestError(message, { option });
    }
  }
  if (options.signal !== undefined && typeOf(options.signal) !== "AbortSignal") {
    throw new InvalidRequestError("`signal` must be an AbortSignal", { option: "signal" });
  }
}

/** The signal of an operation that has no other option. */
export function signalOf(options: Abortable): AbortSignal | undefined {
  checkOptions(options, ["signal"]);
  return options.signal;
}

export function camelCase(name: string): string {
  return name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

/** One of the addon's objects, with its own keys in camelCase, and without those that are null. */
export function fromNative<T>(object: unknown): T {
  const entries = Object.entries(object as object).filter(([, value]) => value !== null);
  return Object.fromEntries(entries.map(([key, value]) => [camelCase(key), value])) as T;
}

/** The reverse, without the keys that are undefined. */
export function toNative(object: object): Record<string, unknown> {
  const entries = Object.entries(object).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries.map(([key, value]) => [snakeCase(key), value]));
}

/** Reads a list in which each name is followed by its value. */
export function toVariables(list: Buffer[]): Record<string, string> {
  const pairs: [string, string][] = [];
  for (let index = 0; index < list.length; index += 2) {
    pairs.push([String(list[index]), String(list[index + 1])]);
  }
  return Object.fromEntries(pairs);
}

/** For a rejection that is told in another way. */
export function ignore(): void {}
