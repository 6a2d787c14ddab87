// The addon, and the shapes of its protocol. The reference is the Rust in bindings/common.

import { existsSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { type Failure, UnavailableError } from "./errors.js";

/** The library, a sandbox, a job or a question's callback. */
export interface Target {
  readonly opaque: "target";
}

export interface Cancellation {
  readonly opaque: "cancellation";
}

/** A name such as `"close"`, or an object with one key. */
export type Operation = string | Record<string, unknown>;

export type ProviderRequest = { mount: string; path: string } & (
  | { kind: "stat" | "list" | "create_dir" | "remove_file" | "remove_dir" }
  | { kind: "read"; offset: number; length: number }
  | { kind: "write"; content: Buffer }
  | { kind: "rename"; to: string }
);

export interface CommandRequest {
  kind: "command";
  name: string;
  args: Buffer[];
  cwd: Buffer;
}

/** What the user's code is wanted for. */
export type Request =
  | CommandRequest
  | ProviderRequest
  | { kind: "approve"; host: string; port: number }
  | { kind: "event"; event: Record<string, unknown> }
  | { kind: "lazy_file"; path: string }
  | { kind: "output"; fd: 1 | 2; bytes: Buffer }
  | { kind: "input" };

export type Answer =
  | "nothing"
  | { status: number }
  | { flag: boolean }
  | { bytes: Uint8Array }
  | { stat: object }
  | { listing: [string, object][] }
  | { error: { message: string; code?: string } };

export type Message =
  | { kind: "finished"; id: number }
  | { kind: "failed"; id: number; failure: Failure }
  | { kind: "warning"; owner: number; text: string }
  | { kind: "abandoned"; owner: number; id: number }
  | (Request & { owner: number; id: number });

export interface Bridge {
  library(): Target;
  performIfDirect(target: Target, operation: Operation): unknown;
  start(target: Target, operation: Operation, id: number, cancellation?: Cancellation): void;
  cancellation(): Cancellation;
  cancel(cancellation: Cancellation): void;
  closeAll(): void;
}

interface Addon {
  Bridge: new (deliver: (message: Message, value: unknown) => void) => Bridge;
}

export function loadAddon(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  const folder = fileURLToPath(new URL("../native", import.meta.url));
  const file = join(folder, `vbash.${platform}.node`);
  const remedy = "build the package on this machine, with `npm pack` in bindings/node";
  if (!existsSync(file)) {
    const names = existsSync(folder) ? readdirSync(folder) : [];
    const others = names.map((name) => name.split(".")[1]).join(", ") || "none";
    const problem = `vbash has no addon for ${platform} (${folder} has ${others})`;
    throw new UnavailableError(`${problem}; ${remedy}`);
  }
  try {
    return createRequire(import.meta.url)(file) as Addon;
  } catch (cause) {
    const problem = `vbash cannot load its addon for ${platform} (${String(cause)})`;
    throw new UnavailableError(`${problem}; ${remedy}`, { cause });
  }
}
