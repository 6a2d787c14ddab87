import { execFile } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { Sandbox } from "vbash";

export const packageRoot = fileURLToPath(new URL("..", import.meta.url));
export const repository = path.join(packageRoot, "../..");
export const execute = promisify(execFile);

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "vbash-test-")));
process.on("exit", () => fs.rmSync(scratch, { recursive: true, force: true }));

/** A new folder with these files. */
export function folder(files = {}) {
  const made = fs.mkdtempSync(path.join(scratch, "é dir-"));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(made, name)), { recursive: true });
    fs.writeFileSync(path.join(made, name), content);
  }
  return made;
}

process.env.HOME = folder();
for (const name of ["CONFIG", "STATE", "CACHE"]) {
  process.env[`XDG_${name}_HOME`] = folder();
}
process.env.XDG_DATA_HOME = path.join(repository, "target/python-data");

/** The options of a test that needs a Linux backend. */
export const onLinux = { skip: process.platform !== "linux" && "it needs Linux" };
export const needs = (backend) => (backend === "virtual" ? {} : onLinux);

/** A sandbox that is closed with the test. */
export function open(t, options) {
  const box = new Sandbox(options);
  t.after(() => box.close());
  return box;
}

export async function until(condition) {
  const deadline = Date.now() + 60_000;
  while (!(await condition())) {
    if (Date.now() > deadline) {
      throw new Error(`it never came true: ${condition}`);
    }
    await delay(10);
  }
}

export function deferred() {
  let resolve;
  const promise = new Promise((settle) => (resolve = settle));
  return { promise, resolve };
}

export const never = () => new Promise(() => {});

/** Gives the `HOST:PORT` of a loopback server. */
export async function serve(t, listener) {
  const server = http.createServer(listener);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** Runs a module in a new process. It rejects unless that ends by itself, with status 0. */
export function runModule(source, { env = {}, cwd = packageRoot, flags = [] } = {}) {
  const args = [...flags, "--expose-gc", "--input-type=module", "--eval", source];
  const options = { cwd, env: { ...process.env, ...env }, timeout: 90_000, killSignal: "SIGKILL" };
  return execute(process.execPath, args, options);
}

/** The blocks of JavaScript in a page, each with the lines that its comments say it prints. */
export function examplesOf(page) {
  const text = fs.readFileSync(path.join(repository, page), "utf8");
  return [...text.matchAll(/^```js\n(.*?)^```$/gms)].map(([, source]) => {
    const comments = source.matchAll(/console\.log\(.*; \/\/ (.*)$/gm);
    return { source, printed: [...comments].map(([, line]) => line) };
  });
}

export const linesOf = (text) => text.split("\n").filter(Boolean);
