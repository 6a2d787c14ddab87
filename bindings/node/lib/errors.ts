interface Details {
  option?: string | undefined;
  cause?: unknown;
}

/** What this package throws. A script's status, or a limit that ends it, is a result instead. */
export class SandboxError extends Error {
  /** The option to change, such as `allowNetOut`, if there is one. */
  declare readonly option?: string;

  constructor(message: string, details: Details = {}) {
    super(message, details);
    if (details.option !== undefined) {
      this.option = details.option;
    }
  }

  override get name(): string {
    return this.constructor.name;
  }
}

/** An option of the sandbox is unknown, is malformed, or does not fit the others. */
export class ConfigError extends SandboxError {}

/** A tenant asks for more than `permissions` allows. */
export class NotPermittedError extends SandboxError {}

/** Nothing ran, and the message tells how to change that. */
export class RefusedError extends SandboxError {}

/** The backend cannot run on this machine, or cannot enforce the options here. */
export class UnavailableError extends SandboxError {}

/** This backend does not have the operation. */
export class UnsupportedError extends SandboxError {}

/** An operation's argument is wrong. */
export class InvalidRequestError extends SandboxError {}

/** A snapshot or a session is damaged. */
export class InvalidStateError extends SandboxError {}

/** The sandbox has been closed. */
export class ClosedError extends SandboxError {}

/** `cancel()` or `close()` ended an operation that is not a script. */
export class CancelledError extends SandboxError {}

/** A callback used the sandbox whose call is waiting for it. */
export class ReentryError extends SandboxError {}

/** A fault of the library. */
export class InternalError extends SandboxError {}

/** A file or a stream failed. */
export class FileError extends SandboxError {
  /** As in `node:fs`, such as `ENOENT`. */
  readonly code: string;
  /** The path that was given to `files`. */
  declare path?: string;

  constructor(message: string, code: string, details: Details = {}) {
    super(message, details);
    this.code = code;
  }
}

const CLASSES = {
  config: ConfigError,
  not_permitted: NotPermittedError,
  refused: RefusedError,
  unavailable: UnavailableError,
  unsupported: UnsupportedError,
  invalid_request: InvalidRequestError,
  invalid_state: InvalidStateError,
  closed: ClosedError,
  cancelled: CancelledError,
  reentry: ReentryError,
  internal: InternalError,
};

/** An error as the addon tells it. */
export interface Failure {
  kind: keyof typeof CLASSES | "io";
  message: string;
  option: string | null;
  code: string | null;
}

export function errorOf(failure: Failure): SandboxError {
  const details = { option: failure.option ?? undefined };
  if (failure.kind === "io") {
    return new FileError(failure.message, failure.code ?? "EIO", details);
  }
  return new CLASSES[failure.kind](failure.message, details);
}
