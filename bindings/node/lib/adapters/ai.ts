// A sandbox session for the AI SDK, the package `ai`.

import { type Readable, Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";

import type { Experimental_SandboxProcess, Experimental_SandboxSession } from "ai";

import { InvalidRequestError } from "../errors.js";
import type { Job } from "../job.js";
import type { Sandbox } from "../sandbox.js";
import { resolve, sessionFiles } from "./ai-files.js";
import {
  type CommandResult,
  inFreshShell,
  notesOn,
  toCommandResult,
  workingFolder,
} from "./shell.js";

type Session = Experimental_SandboxSession;
type Process = Experimental_SandboxProcess;
type WritableProcess = Process & { stdin: WritableStream<Uint8Array> };
type ProcessOptions = Parameters<Session["spawn"]>[0];

/** What to pass as `experimental_sandbox`. Its base folder is the sandbox's working folder now. */
export async function createSandboxSession(box: Sandbox): Promise<Session> {
  const base = await workingFolder(box);
  const toArgv = ({ command, workingDirectory = base, env }: ProcessOptions): string[] => {
    return inFreshShell(command, resolve(base, workingDirectory), env);
  };

  const run: Session["run"] = async (options) => {
    const { maxOutputLength: most, abortSignal: signal } = options;
    if (most !== undefined && !(Number.isSafeInteger(most) && most > 0)) {
      const message = "`maxOutputLength` must be a positive whole number";
      throw new InvalidRequestError(message, { option: "maxOutputLength" });
    }
    const result = toCommandResult(await box.run(toArgv(options), { leaveJobs: true, signal }));
    return most === undefined ? result : shorten(result, most);
  };

  function spawn(options: ProcessOptions & { stdin: true }): Promise<WritableProcess>;
  function spawn(options: ProcessOptions): Promise<Process>;
  async function spawn(options: ProcessOptions): Promise<Process | WritableProcess> {
    const job = await box.spawn(toArgv(options), { signal: options.abortSignal });
    const started = toProcess(job, options.abortSignal);
    if (options.stdin) {
      return { ...started, stdin: Writable.toWeb(job.stdin) };
    }
    job.stdin.end();
    return started;
  }

  return {
    description: await describe(box, base),
    run,
    spawn,
    ...sessionFiles(box, base),
  };
}

async function describe(box: Sandbox, base: string): Promise<string> {
  // The prompt's first line is about a tool named `bash`, whose shell lasts.
  const [, ...policy] = (await box.systemPrompt()).split("\n");
  const shell = `Each command runs in a new bash in a sandbox, starting in ${base}. Files last.`;
  return [shell, ...policy].join("\n");
}

function shorten(result: CommandResult, most: number): Awaited<ReturnType<Session["run"]>> {
  return {
    exitCode: result.exitCode,
    stdout: result.stdout.slice(0, most),
    stderr: result.stderr.slice(0, most),
    stdoutLength: result.stdout.length,
    stderrLength: result.stderr.length,
  };
}

function toProcess(job: Job, signal: AbortSignal | undefined): Process {
  async function* notes(): AsyncGenerator<Uint8Array> {
    const lines = notesOn(await job.wait(), job.denials);
    yield* lines.map((line) => Buffer.from(line));
  }
  return {
    pid: job.pids[0],
    stdout: toWebStream(() => job.stdout),
    stderr: toWebStream(() => job.stderr, notes()),
    async wait() {
      // A reader that starts along with this wait must take its stream first, to lose nothing.
      await setImmediate();
      const { exitCode } = await job.wait({ signal });
      signal?.throwIfAborted();
      return { exitCode };
    },
    async kill() {
      job.kill();
      await job.wait();
    },
  };
}

/** It takes the output only when asked, so one that nobody reads holds up no `wait` and no exit. */
function toWebStream(
  take: () => Readable,
  trailer?: AsyncIterable<Uint8Array>,
): ReadableStream<Uint8Array> {
  async function* readAll(): AsyncGenerator<Uint8Array> {
    yield* take();
    yield* trailer ?? [];
  }
  const chunks = readAll();
  return new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        const { done, value } = await chunks.next();
        return done ? controller.close() : controller.enqueue(value);
      },
      cancel: () => void take().destroy(),
    },
    { highWaterMark: 0 },
  );
}
