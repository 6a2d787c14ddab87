// How a call or a job ended.

import { fromNative } from "./values.js";

export type Termination = "exited" | "timeout" | "cancelled" | "limit";

/** Something that the policy blocked. */
export interface Denial {
  /** Such as `network`, `read` or `write`. */
  kind: string;
  /** Such as `example.com:443`, or a host path. */
  subject: string;
  /** What was blocked, and how to allow it. */
  message: string;
  /** The option that would allow it. */
  option?: string;
}

export interface Ending {
  /** The command's own, or 124 after a timeout, 130 if it was cancelled, and 137 after a limit. */
  readonly exitCode: number;
  readonly termination: Termination;
  /** The limit that ended it, such as `time` or `memory`. */
  readonly limit?: string;
  /** After a limit: what happened, and what to do. */
  readonly message?: string;
  /** After a limit: the option that raises it. */
  readonly option?: string;
}

/** How a streamed call ended. */
export interface Outcome extends Ending {
  readonly denials: Denial[];
  /** In seconds. */
  readonly duration: number;
}

/** A call's result as the addon gives it. */
export interface NativeResult extends Pick<Ending, "termination" | "limit" | "message" | "option"> {
  exit_code: number;
  stdout: Buffer;
  stderr: Buffer;
  stdout_truncated: boolean;
  stderr_truncated: boolean;
  duration: number;
  denials: unknown[];
}

export function toDenials(denials: unknown[]): Denial[] {
  return denials.map((denial) => fromNative<Denial>(denial));
}

export function toOutcome(native: NativeResult): Outcome {
  const { exit_code: exitCode, termination, limit, message, option, duration } = native;
  const outcome = { exitCode, termination, denials: toDenials(native.denials), duration };
  return limit === undefined ? outcome : { ...outcome, limit, message, option };
}

/** What `exec` and `run` give. `console.log` and `JSON.stringify` show the text, and not the bytes. */
export class ExecResult implements Outcome {
  /** As UTF-8. What is not becomes U+FFFD, and `stdoutBytes` has it exactly. */
  readonly stdout: string;
  readonly stderr: string;
  declare readonly exitCode: number;
  declare readonly termination: Termination;
  declare readonly denials: Denial[];
  declare readonly duration: number;
  declare readonly limit?: string;
  declare readonly message?: string;
  declare readonly option?: string;
  /** Whether there was more than `maxCapturedOutput`. */
  declare readonly stdoutTruncated: boolean;
  declare readonly stderrTruncated: boolean;
  readonly #native: NativeResult;

  /** @internal */
  constructor(native: NativeResult) {
    this.#native = native;
    this.stdout = native.stdout.toString();
    this.stderr = native.stderr.toString();
    Object.assign(this, toOutcome(native));
    this.stdoutTruncated = native.stdout_truncated;
    this.stderrTruncated = native.stderr_truncated;
  }

  get stdoutBytes(): Buffer {
    return this.#native.stdout;
  }

  get stderrBytes(): Buffer {
    return this.#native.stderr;
  }
}
