import type { Termination } from "./result.js";

interface Ended {
  termination: Termination | "error";
  exitCode?: number;
  limit?: string;
}

/**
 * Something that happened in a sandbox. A command can choose any path or host name in it, so treat
 * those as untrusted text. Later releases may add events and fields.
 */
export type SandboxEvent = {
  /** As in RFC 3339. */
  time: string;
  /** A random name for this opening of the sandbox. A fork has its own. */
  sandbox: string;
  /** The number of its call or file operation, from 1. */
  call?: number;
} & (
  | { event: "call-started"; arguments: number; scriptBytes?: number; scriptSha256?: string }
  | ({ event: "call-ended" } & Ended)
  | { event: "job-started"; job: number }
  | ({ event: "job-ended"; job: number } & Ended)
  | { event: "command-started"; program: string; real: boolean }
  | {
      event: "file-changed";
      path: string;
      change: "created" | "modified" | "removed";
      overlay: boolean;
    }
  | { event: "file-operation"; operation: string; path: string; succeeded: boolean }
  | { event: "connection"; host: string; port: number; allowed: boolean }
  | { event: "approval-asked"; host: string; port: number }
  | { event: "denial"; kind: string; host?: string; port?: number; path?: string }
  | { event: "dropped"; count: number }
  | { event: "unobserved"; reason: string }
);
