import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import ts from "typescript";
import { ConfigError, NotPermittedError, Sandbox, SandboxError, version } from "vbash";

import { folder, onLinux, open, packageRoot, repository } from "./helpers.js";

const provider = { stat() {}, list() {}, read() {} };
const MALFORMED = [
  { timeuot: 5 },
  { timeout: "soon" },
  { timeout: NaN },
  { timeout: -1 },
  { maxMemory: 1n },
  { backend: "docker" },
  { allowNetOut: "example.com" },
  { env: new Map([["A", "b"]]) },
  { env: { A: 1 } },
  { fixedClock: new Date("never") },
  { onEvnt() {} },
  { onEvent: "log" },
  { files: { a: 1 } },
  { files: { a: Promise.resolve("") } },
  { commands: { a: "echo" } },
  { providers: { "/a": {} } },
  { providers: { "/a": { provider, access: "rw" } } },
  { providers: { "/a": { provider, access: "write" } } },
  { secrets: [{ host: "example.com", name: "A" }] },
  { secrets: ["example.com A: fake-token"] },
  { trustRoots: "roots.pem" },
  { snapshot: "text" },
  { keepChangesIn: 1 },
  { tenant: "{" },
  { permissions: {} },
  { permissions: { allowEverything: true }, tenant: {} },
];

test("a malformed option throws at once, and is named", () => {
  for (const options of MALFORMED) {
    const [option] = Object.keys(options);
    for (const backend of ["virtual", "landlock"]) {
      const named = (error) => {
        assert.ok(error instanceof ConfigError, `${option}: ${error}`);
        assert.equal(error.option, option);
        assert.ok(error.message.includes(option), error.message);
        assert.doesNotMatch(error.message, /fake-token/);
        return true;
      };
      assert.throws(() => new Sandbox({ backend, ...options }), named, option);
    }
  }
  assert.throws(() => new Sandbox("virtual"), ConfigError);
});

test("an opening that fails in the background rejects every operation", onLinux, async () => {
  const options = { backend: "landlock", workspace: `${folder()}/missing` };
  const unused = new Sandbox(options);
  const box = new Sandbox(options);
  await assert.rejects(box.exec("true"), /missing/);
  await assert.rejects(box.files.read("f"), /missing/);
  await assert.rejects(Sandbox.open(options), SandboxError);
  await Promise.all([box.close(), unused.close()]);
});

test("open takes a signal", async () => {
  await assert.rejects(Sandbox.open({ signal: AbortSignal.abort() }), { name: "AbortError" });
  const box = await Sandbox.open({ signal: new AbortController().signal, hostname: "here" });
  assert.equal((await box.exec("hostname")).stdout, "here\n");
  await box[Symbol.asyncDispose]();
  assert.ok(box.isClosed);
});

test("options take JavaScript's values, on top of a policy file", async (t) => {
  const policy = 'username = "ada"\nhostname = "file"\n';
  const box = open(t, {
    policyFile: `${folder({ "policy.toml": policy })}/policy.toml`,
    hostname: "code",
    fixedClock: new Date("2030-01-31T12:00:00Z"),
    timeout: Infinity,
    maxDisk: undefined,
  });
  assert.equal((await box.exec("whoami; hostname; date +%F")).stdout, "ada\ncode\n2030-01-31\n");
  assert.equal((await box.enforcement()).timeout, undefined);
});

test("a tenant gets only what is permitted", async (t) => {
  const workspace = folder({ f: "theirs" });
  const tenant = { workspace: `${workspace}:ro` };
  await assert.rejects(Sandbox.open({ tenant }), (error) => {
    return error instanceof NotPermittedError && error.option === "workspace";
  });
  const permissions = { allowMountsUnder: { [workspace]: "ro" }, timeout: 60 };
  const box = open(t, { tenant: JSON.stringify(tenant), permissions });
  assert.equal((await box.exec("cat f")).stdout, "theirs");
  await assert.rejects(Sandbox.open({ tenant: { timeout: 61 }, permissions }), NotPermittedError);
});

test("the types have every key of the library's Config and permissions", () => {
  const file = `${packageRoot}/dist/options.d.ts`;
  const program = ts.createProgram([file], { types: [], noResolve: true });
  const checker = program.getTypeChecker();
  const types = checker.getExportsOfModule(
    checker.getSymbolAtLocation(program.getSourceFile(file)),
  );
  const keysOf = (name) => {
    const type = checker.getDeclaredTypeOfSymbol(types.find((symbol) => symbol.name === name));
    return type
      .getProperties()
      .map((key) => key.name.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`));
  };
  const fieldsOf = (source, name) => {
    const text = fs.readFileSync(`${repository}/${source}`, "utf8");
    const [body] = text.match(new RegExp(`struct ${name} \\{.*?\\n\\}`, "s"));
    const written = body.replace(/#\[serde\(skip\)\]\n.*/g, "");
    return [...written.matchAll(/^ {4}(?:pub )?(\w+):/gm)].map(([, field]) => field);
  };
  const config = fieldsOf("crates/sandbox/src/config/mod.rs", "Config");
  assert.deepEqual(new Set(keysOf("Config")), new Set(config));
  const permissions = fieldsOf("bindings/common/src/permissions.rs", "TenantPermissions");
  assert.deepEqual(new Set(keysOf("Permissions")), new Set(permissions));
});

test("the package has the library's version", () => {
  assert.equal(JSON.parse(fs.readFileSync(`${packageRoot}/package.json`)).version, version);
});
