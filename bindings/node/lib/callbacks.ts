// The user's code that a sandbox and its forks may ask for.

import { inspect } from "node:util";

import { addOwner, emitWarning, type Owner, removeOwner } from "./bridge.js";
import { type Command, runCommand } from "./commands.js";
import { ClosedError, FileError } from "./errors.js";
import type { SandboxEvent } from "./events.js";
import type { Answer, Request, Target } from "./native.js";
import type { LazyFile, SandboxOptions } from "./options.js";
import { askProvider, type Provider } from "./providers.js";
import { type Caller, Question } from "./question.js";
import { fromNative, toBytes, typeOf } from "./values.js";

/** How long an abandoned callback may run on before that is reported. */
const TIME_TO_STOP_MS = 2000;

/** What a command throws in the normal course of its work. */
const USUAL_CODES = /^E(NOENT|ACCES|PERM|EXIST|NOTDIR|ISDIR|NOTEMPTY|ROFS|XDEV|PIPE|NOTSUP)$/;

export interface Handlers extends Pick<SandboxOptions, "onEvent" | "approveHost" | "onWarning"> {
  commands: Map<string, Command>;
  lazyFiles: Map<string, LazyFile>;
  providers: Map<string, Provider>;
}

export class Callbacks implements Owner {
  readonly id = addOwner(this);
  /** The operations that run now. A question does not tell which fork it comes from. */
  readonly callers = new Set<Caller>();
  readonly #handlers: Handlers;
  readonly #unsettled = new Map<number, { question: Question; request: Request }>();
  #unclosed = 0;
  #unreleased = 0;

  constructor(handlers: Handlers) {
    this.#handlers = handlers;
  }

  /** One more sandbox uses them. It calls `stopWaiting` as it starts to close, and then `release`. */
  retain(): void {
    this.#unclosed += 1;
    this.#unreleased += 1;
  }

  stopWaiting(): void {
    this.#unclosed -= 1;
    if (this.#unclosed === 0) {
      for (const id of this.#unsettled.keys()) {
        this.abandon(id);
      }
    }
  }

  release(): void {
    this.#unreleased -= 1;
    if (this.#unreleased === 0) {
      removeOwner(this.id);
    }
  }

  ask(request: Request, id: number, callback: Target): void {
    // No call waits for a listener, so that may use the sandbox.
    const question = new Question(callback, request.kind === "event" ? [] : [...this.callers]);
    this.#unsettled.set(id, { question, request });
    void this.#answer(question, request).then(() => this.#unsettled.delete(id));
  }

  abandon(id: number): void {
    const unsettled = this.#unsettled.get(id);
    if (!unsettled || unsettled.question.isAbandoned) {
      return;
    }
    unsettled.question.abandon();
    const report = (): void => {
      if (this.#unsettled.delete(id)) {
        this.warn(
          `${nameOf(unsettled.request)} has not settled, and nothing waits for it any more`,
        );
      }
    };
    setTimeout(report, TIME_TO_STOP_MS).unref();
  }

  warn(text: string, cause?: unknown): void {
    const { onWarning = emitWarning } = this.#handlers;
    const tell = async (): Promise<unknown> => onWarning(text, cause);
    tell().catch((error: unknown) => {
      emitWarning(`${text} (and onWarning failed: ${describe(error).message})`);
    });
  }

  async #answer(question: Question, request: Request): Promise<void> {
    try {
      question.answer(await question.run(() => this.#call(question, request)));
    } catch (thrown) {
      const error = describe(thrown);
      if (needsWarning(request, question, thrown, error.code)) {
        this.warn(`${nameOf(request)} failed: ${error.message}`, thrown);
      }
      question.answer({ error });
    }
  }

  async #call(question: Question, request: Request): Promise<Answer> {
    const { commands, lazyFiles, providers, onEvent, approveHost } = this.#handlers;
    switch (request.kind) {
      case "command":
        return { status: await runCommand(commands.get(request.name)!, request, question) };
      case "lazy_file":
        // An opening cannot be cancelled, so `close` would wait for this answer.
        if (this.#unclosed === 0) {
          throw new ClosedError("the sandbox is closed");
        }
        return { bytes: toBytes(await lazyFiles.get(request.path)!(), "its result") };
      case "event":
        await onEvent?.(fromNative<SandboxEvent>(request.event));
        return "nothing";
      case "approve": {
        const flag: unknown = await approveHost?.(request.host, request.port);
        if (typeof flag !== "boolean") {
          throw new TypeError(`its result must be true or false, not ${typeOf(flag)}`);
        }
        return { flag };
      }
      case "input":
      case "output":
        throw new Error("a call's streams have their own owner");
      default:
        return askProvider(providers.get(request.mount)!, request);
    }
  }
}

function needsWarning(request: Request, question: Question, thrown: unknown, code = ""): boolean {
  if (request.kind === "command") {
    // Its own streams and files fail as it is stopped, as by `| head`.
    const isUsual = code !== "" && (USUAL_CODES.test(code) || thrown instanceof FileError);
    return !isUsual && !question.isAbandoned;
  }
  // The library warns of providers and lazy files itself.
  return request.kind === "event" || request.kind === "approve";
}

function nameOf(request: Request): string {
  switch (request.kind) {
    case "command":
      return `the command \`${request.name}\``;
    case "lazy_file":
      return `the function of the file ${request.path}`;
    case "event":
      return "onEvent";
    case "approve":
      return "approveHost";
    case "input":
    case "output":
      return "a stream";
    default:
      return `the provider at ${request.mount}`;
  }
}

/** Anything can be thrown, even an object whose getters throw. */
function describe(thrown: unknown): { message: string; code?: string } {
  try {
    const { message, code } = Object(thrown) as Record<string, unknown>;
    const text = typeof message === "string" ? message : inspect(thrown);
    return typeof code === "string" ? { message: text, code } : { message: text };
  } catch {
    return { message: "it threw a value that cannot be read" };
  }
}
