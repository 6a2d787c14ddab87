// Forks, snapshots, mounts, changes, the model's tools and Python.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { Changes, diagnose, installPython, InvalidStateError, UnsupportedError } from "vbash";

import { folder, onLinux, open, repository } from "./helpers.js";

test("a fork has its own state, and keeps the commands when its parent closes", async (t) => {
  const box = open(t, { commands: { greet: () => "hello\n" } });
  await box.exec("x=1; echo a > f");
  const fork = await box.fork();
  await box.exec("x=2; echo b > f");
  await box.close();
  assert.equal((await fork.exec("echo $x; cat f; greet")).stdout, "1\na\nhello\n");
  await fork.close();
});

test("only a virtual sandbox forks and lists its variables", onLinux, async (t) => {
  assert.equal((await open(t, { env: { A: "é=" } }).variables()).A, "é=");
  const box = open(t, { backend: "landlock" });
  await assert.rejects(box.fork(), UnsupportedError);
  await assert.rejects(box.variables(), UnsupportedError);
});

test("a snapshot restores here and elsewhere, and a damaged one loses nothing", async (t) => {
  const box = open(t);
  await box.exec("x=1; echo a > f");
  const snapshot = await box.snapshot();
  await box.exec("x=2; rm f");
  await assert.rejects(box.restore(snapshot.subarray(0, -1)), InvalidStateError);
  assert.equal((await box.exec("echo $x")).stdout, "2\n");
  await box.restore(snapshot);
  for (const restored of [box, open(t, { snapshot })]) {
    assert.equal((await restored.exec("echo $x; cat f")).stdout, "1\na\n");
  }
});

test("a mount comes and goes, and is read-only unless said", async (t) => {
  const box = open(t);
  const host = folder({ f: "text" });
  await box.mount({ host, guest: "/data" });
  assert.equal(await box.files.readText("/data/f"), "text");
  await assert.rejects(box.files.write("/data/g", ""), { code: "EROFS" });
  await box.unmount("/data");
  await assert.rejects(box.files.read("/data/f"), { code: "ENOENT" });
  await box.mount({ host, guest: "/data", access: "rw" });
  await box.files.write("/data/g", "new");
  assert.equal(fs.readFileSync(`${host}/g`, "utf8"), "new");
});

test("names that are not UTF-8 can be listed and read", async (t) => {
  const box = open(t);
  await box.exec("printf x > $'\\xff'");
  const [name] = await box.files.listBytes(".");
  assert.deepEqual(name, Buffer.from([255]));
  assert.deepEqual(await box.files.info(name), { kind: "file", size: 1, mode: 0o644 });
});

test("changes are reviewed one by one, and a conflict is refused", async (t) => {
  const project = folder({ a: "1\n", b: "1\n" });
  const session = `${folder()}/session`;
  const box = open(t, { workspace: { path: project, access: "overlay" }, session });
  await box.exec("echo 2 > a; echo 2 > b; echo 2 > c");
  const c = { paths: ["c"] };
  const added = { path: "c", kind: "added", isFolder: false, isConflict: false };
  assert.deepEqual(await box.changes.list(c), [added]);
  assert.match(String(await box.changes.patch(c)), /^new file mode/m);
  assert.match(await box.changes.stat(), /\ba\b/);
  assert.match(await box.changes.summary(), /\bb\b/);
  assert.deepEqual((await box.changes.apply({ paths: [] })).written, []);
  await assert.rejects(box.changes.discard({ path: "c" }), { option: "path" });
  await assert.rejects(box.changes.discard(["c"]), /must be an object/);
  await box.changes.discard(c);
  await box.close();

  fs.writeFileSync(`${project}/b`, "the user's\n");
  const kept = Changes.ofSession(session);
  assert.deepEqual(
    (await kept.list()).map((change) => change.isConflict),
    [false, true],
  );
  const { refused } = await kept.apply();
  assert.deepEqual(
    refused.map(({ change }) => change.path),
    ["b"],
  );
  assert.equal(fs.readFileSync(`${project}/b`, "utf8"), "the user's\n");
  await assert.rejects(Changes.keptIn(`${project}/missing`).list(), { code: "ENOENT" });
});

test("the model's tools answer, even to a mistake", async (t) => {
  const png = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
  const box = open(t, { files: { "picture.png": png } });
  const bash = (await box.tools()).find((tool) => tool.name === "bash");
  assert.equal(bash.inputSchema.properties.command.type, "string");
  const reply = await bash.call({ command: "echo hi" });
  assert.deepEqual([reply.isError, reply.data.stdout], [false, "hi\n"]);
  const { image } = await box.callTool("read_file", '{"path": "picture.png"}');
  assert.deepEqual(image, { mediaType: "image/png", bytes: png });
  assert.ok((await bash.call("{")).isError);
  assert.ok((await box.callTool("teleport", {})).isError);
  const signal = AbortSignal.timeout(50);
  await assert.rejects(bash.call({ command: "sleep 600" }, { signal }), { name: "TimeoutError" });
  assert.match(await box.systemPrompt(), /no network/);
});

test("explain and diagnose say what holds", async (t) => {
  assert.match(await open(t).explain("example.com:443"), /allowNetOut/);
  assert.match(await diagnose(), /virtual/);
});

test("Python runs from the runtime that installPython gives", async (t) => {
  const archiveFile = `${repository}/target/python-archive.crate`;
  const python = await installPython({ archiveFile });
  const box = open(t, { python, timeout: "none" });
  assert.ok((await box.enforcement()).hasPython);
  assert.equal((await box.run(["python3", "-c", "print(6 * 7)"])).stdout, "42\n");

  const empty = folder();
  assert.match((await open(t, { python: empty }).exec("python3 -V")).stderr, /installPython/);
  await assert.rejects(installPython({ folder: empty, archiveFile: `${empty}/none` }), /none/);
});
