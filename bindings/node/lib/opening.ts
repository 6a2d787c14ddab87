// Turns the user's options into the addon's, and opens the sandbox.

import { NO_OWNER, removeOwner } from "./bridge.js";
import { Callbacks, type Handlers } from "./callbacks.js";
import type { Command } from "./commands.js";
import { ConfigError, InvalidRequestError } from "./errors.js";
import type { LazyFile, SandboxOptions } from "./options.js";
import type { Provider } from "./providers.js";
import { open, type Turns } from "./turns.js";
import { camelCase, isContent, isRecord, toBytes, toNative, typeOf } from "./values.js";

/** The types that JSON keeps. It would drop or empty any other without a word. */
const DATA_TYPES = ["String", "Number", "Boolean", "Array", "Object", "Null", "Undefined"];

export function openSandbox(options: SandboxOptions | undefined): Turns {
  if (options === undefined) {
    return open({ owner: NO_OWNER }, undefined);
  }
  if (!isRecord(options as unknown)) {
    throw new ConfigError(`the options must be an object, not ${typeOf(options)}`);
  }
  const { native, handlers } = readOptions(options);
  const callbacks = hasAny(handlers) ? new Callbacks(handlers) : undefined;
  try {
    const turns = open({ ...native, owner: callbacks?.id ?? NO_OWNER }, callbacks);
    turns.warnIfMilliseconds(options.timeout);
    return turns;
  } catch (error) {
    removeOwner(callbacks?.id ?? NO_OWNER);
    throw namingOption(error);
  }
}

function readOptions(options: SandboxOptions): { native: object; handlers: Handlers } {
  const handlers: Handlers = { commands: new Map(), lazyFiles: new Map(), providers: new Map() };
  const native: Record<string, unknown> = {};
  const config: string[] = [];
  for (const [option, value] of Object.entries(options)) {
    if (value === undefined) {
      continue;
    }
    const fields = readOption(option, value, handlers);
    if (fields) {
      Object.assign(native, fields);
    } else {
      config.push(`${JSON.stringify(option)}:${toJson(option, value)}`);
    }
  }
  if (config.length > 0) {
    native.config = `{${config.join(",")}}`;
  }
  return { native, handlers };
}

/** The addon's fields for an option, or nothing if it is left to the library's `Config`. */
function readOption(option: string, value: unknown, handlers: Handlers): object | undefined {
  switch (option) {
    case "files":
      return readFiles(value, handlers);
    case "providers":
      return { providers: readProviders(value, handlers) };
    case "commands":
      for (const [name, command] of Object.entries(record(option, value))) {
        handlers.commands.set(name, callable<Command>(option, command));
      }
      return { commands: [...handlers.commands.keys()] };
    case "onEvent":
      handlers.onEvent = callable(option, value);
      return { has_listener: true };
    case "approveHost":
      handlers.approveHost = callable(option, value);
      return { has_approver: true };
    case "onWarning":
      handlers.onWarning = callable(option, value);
      return {};
    case "secrets":
      if (!Array.isArray(value)) {
        throw invalid(option, "a list", value);
      }
      return { secrets: value.map((secret) => toNative(record(option, secret))) };
    case "tenant":
      return { tenant: typeof value === "string" ? value : toJson(option, record(option, value)) };
    case "permissions":
      return { permissions: toNative(JSON.parse(toJson(option, record(option, value)))) };
    case "snapshot":
      if (typeOf(value) !== "Uint8Array") {
        throw invalid(option, "a Uint8Array", value);
      }
      return { snapshot: value };
    case "trustRoots":
    case "keepChangesIn":
    case "python":
    case "policyFile":
      return toNative({ [option]: value });
    default:
      return undefined;
  }
}

function readFiles(value: unknown, handlers: Handlers): object {
  const files: [string, Uint8Array][] = [];
  for (const [path, content] of Object.entries(record("files", value))) {
    if (typeof content === "function") {
      handlers.lazyFiles.set(path, content as LazyFile);
    } else if (isContent(content)) {
      files.push([path, toBytes(content, path)]);
    } else {
      throw invalid("files", `a string, a Uint8Array or a function for ${path}`, content);
    }
  }
  return { files, lazy_files: [...handlers.lazyFiles.keys()] };
}

function readProviders(value: unknown, handlers: Handlers): [string, unknown][] {
  return Object.entries(record("providers", value)).map(([path, entry]) => {
    const given = Object(entry) as Record<string, unknown>;
    const isBare = "stat" in given || !("provider" in given);
    const provider = Object(isBare ? given : given.provider) as Record<string, unknown>;
    const access = isBare ? "ro" : (given.access ?? "ro");
    const methods = ["stat", "list", "read", ...(access === "rw" ? ["write"] : [])];
    for (const method of methods) {
      if (typeof provider[method] !== "function") {
        throw invalid("providers", `a method \`${method}\` for ${path}`, provider[method]);
      }
    }
    handlers.providers.set(path, provider as unknown as Provider);
    return [path, access];
  });
}

function hasAny(handlers: Handlers): boolean {
  const { commands, lazyFiles, providers, ...functions } = handlers;
  return commands.size + lazyFiles.size + providers.size + Object.keys(functions).length > 0;
}

function toJson(option: string, value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, item: unknown) {
    if (item === Infinity) {
      return "none";
    }
    const isInvalidDate = item === null && this[key] !== null;
    const isInvalidNumber = typeof item === "number" && !Number.isFinite(item);
    if (isInvalidDate || isInvalidNumber) {
      throw new ConfigError(`invalid \`${option}\`: ${String(this[key])}`, { option });
    }
    if (!DATA_TYPES.includes(typeOf(item))) {
      throw new ConfigError(`there is no option \`${option}\` that takes a ${typeOf(item)}`, {
        option,
      });
    }
    return item;
  });
}

function record(option: string, value: unknown): Record<string, unknown> {
  if (!isRecord(value)) {
    throw invalid(option, "an object", value);
  }
  return value;
}

function callable<T>(option: string, value: unknown): T {
  if (typeof value !== "function") {
    throw invalid(option, "a function", value);
  }
  return value as T;
}

function invalid(option: string, expected: string, value: unknown): ConfigError {
  const message = `invalid \`${option}\`: expected ${expected}, not ${typeOf(value)}`;
  return new ConfigError(message, { option });
}

/** The addon tells of a malformed field by its place in the operation, as in `open.trust_roots`. */
function namingOption(error: unknown): unknown {
  const found =
    error instanceof InvalidRequestError && /^open\.(\w+)(.*?): (.*)/s.exec(error.message);
  if (!found) {
    return error;
  }
  const [, field = "", within = "", cause = ""] = found;
  const option = camelCase(field);
  const spelled = cause.replace("InvalidArg, ", "").replace(/`\w+`/g, camelCase);
  return new ConfigError(`invalid \`${option}${camelCase(within)}\`: ${spelled}`, { option });
}
