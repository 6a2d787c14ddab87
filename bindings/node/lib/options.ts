// What a sandbox is opened with.

import type { Command } from "./commands.js";
import type { SandboxEvent } from "./events.js";
import type { Provider } from "./providers.js";
import type { Content, Duration, MaybePromise } from "./values.js";

export type Backend = "virtual" | "landlock" | "bwrap";

/** Read-only, writable, or seemingly writable with the changes kept apart for review. */
export type Access = "ro" | "rw" | "overlay";

/** Bytes, or text such as `"128M"`, or `"none"`. */
export type Size = number | string;

/** A host file or folder, shown at the absolute path `guest`. It is read-only unless said. */
export interface Mount {
  host: string;
  guest: string;
  access?: Access | undefined;
}

/** Every key may be left out, or be undefined. */
type Optional<T> = { [Key in keyof T]?: T[Key] | undefined };

export type Limits = Optional<{
  /** The time of one call, in SECONDS or with a unit, as in `"500ms"`. On `virtual` it is 30. */
  timeout: Duration;
  /** On `virtual` it includes the files. */
  maxMemory: Size;
  /** By how much one call may grow the host's files and the overlays. */
  maxDisk: Size;
  /** How much may be written to each stream before the call is ended. */
  maxOutput: Size;
  /** How much of each stream a result keeps. The command runs on. */
  maxCapturedOutput: Size;
  /** Processes alive at once. */
  maxProcesses: number | "none";
  /** Commands run in one call. Only `virtual` can count them. */
  maxCommands: number | "none";
}>;

/** The keys of a policy file, in camelCase. The default grants nothing. */
export type Config = Limits &
  Optional<{
    /** The default is `virtual`. */
    backend: Backend;
    /** What `bwrap` shows of the host. */
    preset: "public-bot" | "trusted-maintenance";
    /** A host folder that keeps the state from one opening to the next. */
    session: string;
    /** A host file that gets one line of JSON for each event. */
    audit: string;
    /** The gaps in enforcement that the sandbox may start with. */
    acceptGap: readonly string[];
    /** The host folder that commands start in: `"DIR[:ro|:rw|:overlay]"`, writable unless said. */
    workspace: string | { path: string; access: Access };
    /** More host paths, each an object or `"HOST:GUEST[:ro|:rw|:overlay]"`. */
    mount: readonly (string | Mount)[];
    /** Host paths to show read-only, each at its own place. Naming a masked file unmasks it. */
    allowRead: readonly string[];
    /** The same, writable. Naming a protected path lifts its protection. */
    allowWrite: readonly string[];
    /** Globs, as in `.gitignore`, for more to hide in the workspace and the mounts. */
    deny: readonly string[];
    /** The hosts that commands may connect to, such as `"*.example.com:443"`, or all. */
    allowNetOut: boolean | readonly string[];
    /** No network at all, and no published port. */
    offline: boolean;
    /** Each is `"HOST[:PORT] NAME: TEXT"`, where `${VAR}` is the host's variable. See `secrets`. */
    secretHeader: readonly string[];
    /** Variables to set. */
    env: Readonly<Record<string, string | undefined>> | readonly string[];
    /** The host's variables to pass, or all. */
    allowEnv: boolean | readonly string[];
    /** Whether the host's programs may commit. */
    allowGitWrite: boolean;
    /** It changes nothing here, since only the `sandbox` command uses saved grants. */
    noSavedGrants: boolean;
    /** Names that, in the virtual shell, run the host's program on `landlock`. */
    hostCommand: readonly string[];
    /** Files to start with, by their paths in the sandbox. */
    files: Readonly<Record<string, string>>;
    /** The first working folder. */
    cwd: string;
    /** The virtual user's name. */
    username: string;
    /** The virtual host name. */
    hostname: string;
    /** Stops the virtual clock at this time. Text is as in RFC 3339. */
    fixedClock: Date | string;
    /** Makes the virtual backend's random numbers repeatable, and so guessable. */
    randomSeed: number;
  }>;

/** What a tenant may ask for beyond your own options. Each limit is a ceiling. */
export type Permissions = Limits &
  Optional<{
    allowBackend: readonly Backend[];
    /** Host folders, each with the most access. */
    allowMountsUnder: Readonly<Record<string, Access>>;
    allowLiftingGuards: boolean;
    allowSessionsUnder: readonly string[];
    allowAuditUnder: readonly string[];
    allowNetOut: boolean | readonly string[];
    allowEnv: readonly string[];
    allowGitWrite: boolean;
    allowHostCommand: readonly string[];
    allowGap: readonly string[];
  }>;

/** A header that is added to requests out of the commands' sight. It grants no access. */
export interface Secret {
  /** `HOST[:PORT]`. It goes over HTTPS only, unless the port is other than 443. */
  host: string;
  name: string;
  value: string;
  /** Limits it to requests that only read, below this path. */
  readsBelow?: string | undefined;
}

/** It is called when a command first needs the file. */
export type LazyFile = () => MaybePromise<Content>;

/** Times are SECONDS, or text such as `"500ms"`. They are never a number of milliseconds. */
export type SandboxOptions = Omit<Config, "files"> &
  Optional<{
    /** Files to start with, by their paths in the sandbox. */
    files: Readonly<Record<string, Content | LazyFile>>;
    /** Trees of files, by the absolute path to mount each at. They are read-only unless said. */
    providers: Readonly<Record<string, Provider | { provider: Provider; access: Access }>>;
    /** More commands for the virtual shell. They run in your process, with all of its rights. */
    commands: Readonly<Record<string, Command>>;
    /** Hears of calls, programs, changed files, connections and denials. */
    onEvent: (event: SandboxEvent) => unknown;
    /** Is asked about a host that `allowNetOut` lacks, while the command waits. */
    approveHost: (host: string, port: number) => MaybePromise<boolean>;
    /** The default is `process.emitWarning`. `cause` is what a command or a listener threw. */
    onWarning: (message: string, cause?: unknown) => unknown;
    secrets: readonly Secret[];
    /** PEM files of more certificate authorities to trust. */
    trustRoots: readonly string[];
    /** What `snapshot()` gave. Rights come from these options, and never from the snapshot. */
    snapshot: Uint8Array;
    /** A host folder in which the overlays' changes outlast the sandbox. */
    keepChangesIn: string;
    /** The folder of a Python runtime other than the user's, as `installPython` gives it. */
    python: string;
    /** A policy file, on top of which these options go. */
    policyFile: string;
    /** Untrusted settings, or their JSON. They go on top of yours, and may ask for no more. */
    tenant: Config | string;
    /** What `tenant` may ask for besides. */
    permissions: Permissions;
  }>;
