import assert from "node:assert/strict";
import fs from "node:fs/promises";
import { test } from "node:test";

import { deferred, folder, never, onLinux, open } from "./helpers.js";

/** It serves a host folder, and so throws the errors of node:fs. */
class FolderProvider {
  bytesRead = 0;

  constructor(files) {
    this.root = folder(files);
  }

  async stat(path) {
    const stats = await fs.stat(`${this.root}/${path}`);
    const kind = stats.isDirectory() ? "directory" : "file";
    return { kind, size: stats.size, modified: stats.mtime };
  }

  async *list(path) {
    for (const name of await fs.readdir(`${this.root}/${path}`)) {
      yield { name, ...(await this.stat(`${path}/${name}`)) };
    }
  }

  async read(path, offset, length) {
    const bytes = (await fs.readFile(`${this.root}/${path}`)).subarray(offset, offset + length);
    this.bytesRead += bytes.length;
    return bytes;
  }

  write = (path, content) => fs.writeFile(`${this.root}/${path}`, content);
  createDir = (path) => fs.mkdir(`${this.root}/${path}`);
  removeFile = (path) => fs.unlink(`${this.root}/${path}`);
  removeDir = (path) => fs.rmdir(`${this.root}/${path}`);
  rename = (from, to) => fs.rename(`${this.root}/${from}`, `${this.root}/${to}`);
}

test("a file's function is called once, when it is needed", async (t) => {
  const lazy = t.mock.fn(async () => "lazy é\n");
  const box = open(t, { files: { "/tmp/a": lazy, "/tmp/b": () => new Uint8Array([98]) } });
  assert.equal((await box.exec("cat /tmp/b")).stdout, "b");
  assert.equal(lazy.mock.callCount(), 0);
  assert.equal((await box.exec("cat /tmp/a /tmp/a")).stdout, "lazy é\nlazy é\n");
  assert.equal(lazy.mock.callCount(), 1);
});

test("a provider is asked only for what is used", async (t) => {
  const provider = new FolderProvider({ "é d/f": "text", big: Buffer.alloc(30_000_000) });
  await fs.utimes(`${provider.root}/big`, 86400, 86400);
  const warnings = [];
  const box = open(t, {
    providers: { "/data": provider },
    onWarning: (text) => warnings.push(text),
  });
  const script = "cd /data; find . | sort; cat 'é d/f' none; stat -c ' %s %Y' big; head -c 1 big";
  const result = await box.exec(script);
  assert.equal(result.stdout, ".\n./big\n./é d\n./é d/f\ntext 30000000 86400\n\0");
  assert.match(result.stderr, /none: No such file or directory/);
  assert.ok(provider.bytesRead < 10_000_000);
  assert.deepEqual(warnings, []);
});

test("a provider is written to only if its access says so", async (t) => {
  const provider = new FolderProvider({ old: "1", "gone/f": "" });
  const script = "cd /data && mkdir d && echo 2 > d/new && mv old d/moved && rm -r gone";
  const refused = await open(t, { providers: { "/data": provider } }).exec(script);
  assert.match(refused.stderr, /Read-only file system/);
  const box = open(t, { providers: { "/data": { provider, access: "rw" } } });
  assert.equal((await box.exec(script)).exitCode, 0);
  const names = await fs.readdir(provider.root, { recursive: true });
  assert.deepEqual(names.toSorted(), ["d", "d/moved", "d/new"]);
  assert.equal(await fs.readFile(`${provider.root}/d/new`, "utf8"), "2\n");
});

test("a provider may be synchronous, and lack some methods", async (t) => {
  const provider = {
    stat: (path) => (path === "" ? { kind: "directory" } : null),
    list: () => [],
    read: () => Buffer.alloc(0),
    write: () => Promise.reject(Object.assign(new Error("no"), { code: "EACCES" })),
  };
  const box = open(t, { providers: { "/data": { provider, access: "rw" } } });
  await assert.rejects(box.files.read("/data/f"), { code: "ENOENT" });
  await assert.rejects(box.files.write("/data/f", "x"), { code: "EACCES" });
  await assert.rejects(box.files.createDir("/data/d"), { code: "ENOTSUP" });
});

test("a provider or a function that misbehaves fails the command, and is reported", async (t) => {
  const broken = (methods) => ({
    providers: { "/data": Object.assign(new FolderProvider({ f: "x" }), methods) },
  });
  let box;
  const cases = [
    [broken({ read: () => assert.fail("boom") }), /boom/],
    [broken({ read: () => "text" }), /not String/],
    [broken({ stat: () => fs.stat("."), list: () => [] }), /stat must give/],
    [broken({ list: () => ["f"] }), /list must give/],
    [broken({ list: () => [{ kind: "directory" }] }), /listing/],
    [broken({ read: () => box.files.read("/tmp/f") }), /cannot be used from a callback/],
    [{ files: { "/data/f": () => 1 } }, /not Number/],
    [{ files: { "/data/f": () => box.exec("true") } }, /cannot be used from a callback/],
  ];
  for (const [options, message] of cases) {
    const warnings = [];
    box = open(t, { ...options, onWarning: (text) => warnings.push(text) });
    assert.notEqual((await box.exec("ls /data && cat /data/f")).exitCode, 0, String(message));
    assert.match(warnings.join(), message);
  }
});

test("a function that never settles holds up neither a timeout nor close", async (t) => {
  const asked = deferred();
  const files = { a: never, b: () => (asked.resolve(), never()) };
  const box = open(t, { files, timeout: "none", onWarning() {} });
  assert.equal((await box.exec("cat a", { timeout: 0.1 })).termination, "timeout");
  const reading = assert.rejects(box.files.read("b"));
  await asked.promise;
  await Promise.all([box.close(), reading]);
});

test("a Linux backend calls a file's function as it opens", onLinux, async (t) => {
  const box = open(t, { backend: "landlock", files: { f: async () => "lazy" } });
  assert.equal((await box.exec("cat f")).stdout, "lazy");
});

test("a function holds up no opening for ever", onLinux, async (t) => {
  const settings = { backend: "landlock", timeout: "none", onWarning() {} };
  await open(t, { ...settings, files: { f: never } }).close();
  const box = open(t, { ...settings, files: { f: () => box.exec("true") } });
  await assert.rejects(box.exec("true"), /cannot be used from a callback/);
});
