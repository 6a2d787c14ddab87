import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import fs from "node:fs";
import { PassThrough, Readable } from "node:stream";
import { test } from "node:test";
import { inspect } from "node:util";

import { InvalidRequestError } from "vbash";

import { deferred, folder, open, until } from "./helpers.js";

test("a result shows its text and not its bytes", async (t) => {
  const result = await open(t).exec("printf '\\xef\\xbb\\xbfé\\xff'");
  const { duration, ...shown } = JSON.parse(JSON.stringify(result));
  assert.deepEqual(shown, {
    stdout: "\uFEFFé\uFFFD",
    stderr: "",
    exitCode: 0,
    termination: "exited",
    denials: [],
    stdoutTruncated: false,
    stderrTruncated: false,
  });
  assert.ok(duration > 0);
  assert.equal(result.stdoutBytes.at(-1), 255);
  assert.match(inspect(result), /exitCode: 0/);
  assert.doesNotMatch(inspect(result), /Buffer/);
});

test("limits are results that name their option", async (t) => {
  const box = open(t, { maxCommands: 50, maxCapturedOutput: 4 });
  const { termination, option, message } = await box.exec("while :; do :; done");
  assert.deepEqual([termination, option], ["limit", "maxCommands"]);
  assert.match(message, /`maxCommands`/);
  const cut = await box.exec("echo 123456789");
  assert.deepEqual([cut.stdout, cut.stdoutTruncated, cut.stderrTruncated], ["1234", true, false]);
});

test("a wrong argument rejects, and the next call runs", async (t) => {
  const box = open(t);
  await assert.rejects(box.exec("pwd", { cwd: "/tmp" }), { option: "cwd" });
  await assert.rejects(box.exec("true", { timeout: "soon" }), /timeout.*`soon` is not a time/);
  await assert.rejects(box.exec("true", { timeout: NaN }), /timeout/);
  await assert.rejects(box.exec("true", { stdin: 7 }), { option: "stdin" });
  await assert.rejects(box.exec("true", { args: "a" }), { option: "args" });
  await assert.rejects(box.exec("true", { signal: new AbortController() }), { option: "signal" });
  const calls = [box.exec(), box.exec(["ls"]), box.run("ls"), box.run([]), box.run(["ls", 1])];
  await Promise.all(calls.map((call) => assert.rejects(call, InvalidRequestError)));
  assert.equal((await box.exec("echo on", { timeout: undefined })).stdout, "on\n");
});

test("stdin may be any stream or iterable", async (t) => {
  const box = open(t);
  const buffer = Buffer.alloc(1);
  async function* reusingItsBuffer() {
    yield buffer.fill("a");
    yield buffer.fill("b");
  }
  const sources = [
    "ab",
    ["a", "", Buffer.from("b")],
    Readable.from(["a", "b"]),
    new Blob(["a", "b"]).stream(),
    fs.createReadStream(`${folder({ f: "ab" })}/f`),
    reusingItsBuffer(),
  ];
  for (const stdin of sources) {
    assert.equal((await box.exec("cat", { stdin })).stdout, "ab");
  }
  await assert.rejects(box.exec("cat", { stdin: [1] }), /a piece of `stdin`/);
});

test("a stream that fails before its turn rejects its call", async (t) => {
  const box = open(t);
  const first = box.exec("sleep 0.1");
  const stdin = fs.createReadStream(`${folder()}/missing`);
  await assert.rejects(box.exec("cat", { stdin }), { code: "ENOENT" });
  await first;
});

test("an input that never ends holds up no call", async (t) => {
  const box = open(t);
  const stdin = new PassThrough();
  stdin.write("one\n");
  assert.equal((await box.exec("head -1", { stdin })).stdout, "one\n");
  assert.ok(stdin.destroyed);
  const silent = await box.exec("cat", { stdin: new PassThrough(), timeout: 0.1 });
  assert.equal(silent.termination, "timeout");
});

test("a buffer may be reused as soon as the call is made", async (t) => {
  const box = open(t);
  const bytes = Buffer.from("old");
  const calls = [box.exec("true"), box.exec("cat", { stdin: bytes }), box.files.write("f", bytes)];
  bytes.write("new");
  assert.equal((await Promise.all(calls))[1].stdout, "old");
  assert.equal(await box.files.readText("f"), "old");
});

test("a signal takes a waiting operation out of the queue", async (t) => {
  const box = open(t, { timeout: "none" });
  const controller = new AbortController();
  const running = box.exec("sleep 600");
  const waiting = box.files.write("f", "x", { signal: controller.signal });
  controller.abort();
  await assert.rejects(waiting, { name: "AbortError" });
  await assert.rejects(box.exec("touch f", { signal: controller.signal }), { name: "AbortError" });
  box.cancel();
  await running;
  await assert.rejects(box.files.info("f"), { code: "ENOENT" });
});

test("a signal keeps no listener of a finished operation", async (t) => {
  const { signal } = new AbortController();
  await open(t).exec("true", { signal });
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("a busy script holds up neither the event loop nor other sandboxes", async (t) => {
  const started = deferred();
  const busy = open(t, {
    timeout: "none",
    maxCommands: "none",
    commands: { go: () => started.resolve() },
  });
  const spinning = busy.exec("go; while :; do :; done");
  await started.promise;

  // More of them meet than libuv's pool has threads.
  const met = deferred();
  let count = 0;
  const meet = () => (++count === 12 ? met.resolve() : met.promise);
  const calls = Array.from({ length: 12 }, () => open(t, { commands: { meet } }).exec("meet"));
  assert.ok((await Promise.all(calls)).every((result) => result.exitCode === 0));
  busy.cancel();
  assert.equal((await spinning).termination, "cancelled");
});

test("a stream decodes characters that are split, and tells its two streams apart", async (t) => {
  const stream = open(t).stream("printf '\\xc3'; printf e >&2; printf '\\xa9\\xc3'; exit 2");
  const texts = { stdout: "", stderr: "" };
  for await (const chunk of stream) {
    texts[chunk.stream] += chunk.text;
  }
  assert.deepEqual(texts, { stdout: "é\uFFFD", stderr: "e" });
  assert.equal((await stream.result).exitCode, 2);
});

test("a stream that is not read holds its script up, says so, and loses nothing", async (t) => {
  const warnings = [];
  let hasFinished = false;
  const finish = () => void (hasFinished = true);
  const box = open(t, {
    timeout: "none",
    commands: { finish },
    onWarning: (text) => warnings.push(text),
  });
  const stream = box.stream("head -c 20000000 /dev/zero; finish");
  await until(() => warnings.length > 0);
  assert.match(warnings[0], /not being read/);
  assert.equal(hasFinished, false);
  let size = 0;
  for await (const { bytes } of stream) {
    size += bytes.length;
  }
  assert.deepEqual([size, hasFinished], [20_000_000, true]);
});

test("leaving a stream early cancels its call", async (t) => {
  const box = open(t, { timeout: "none" });
  const stream = box.stream(["yes"]);
  for await (const chunk of stream) {
    assert.match(chunk.text, /^y\n/);
    break;
  }
  assert.equal((await stream.result).termination, "cancelled");
  assert.equal((await box.exec("echo on")).stdout, "on\n");
});

test("destroying a Node stream of a silent call cancels it", async (t) => {
  const stream = open(t, { timeout: "none" }).stream("sleep 600");
  const readable = Readable.from(stream).resume();
  await new Promise(setImmediate);
  readable.destroy();
  assert.equal((await stream.result).termination, "cancelled");
});

test("a stream's loop throws the signal's reason, and may use the sandbox", async (t) => {
  const box = open(t, { timeout: "none" });
  for await (const { text } of box.stream("echo hi")) {
    await box.files.write("log", text);
  }
  assert.equal(await box.files.readText("log"), "hi\n");

  const controller = new AbortController();
  const read = async () => {
    for await (const { text } of box.stream("echo hi; sleep 600", { signal: controller.signal })) {
      controller.abort(new Error(text));
    }
  };
  await assert.rejects(read, { message: "hi\n" });
});

test("a loop that waits for its own sandbox is reported, however little is unread", async (t) => {
  const warnings = [];
  const box = open(t, { timeout: "none", onWarning: (text) => warnings.push(text) });
  for await (const { text } of box.stream("echo ready; sleep 600")) {
    const waiting = box.files.write("log", text);
    await until(() => warnings.length > 0);
    box.cancel();
    await waiting;
  }
  assert.match(warnings.join(), /use spawn/);
});

test("a timeout that looks like milliseconds gets a warning", async (t) => {
  const warnings = [];
  const box = open(t, { timeout: 5000, onWarning: (text) => warnings.push(text) });
  for (const timeout of [999, 1000, "2000s", "3000ms", Infinity]) {
    await box.exec("true", { timeout });
  }
  await box.spawn("true", { timeout: 4000 });
  const advised = warnings.map((text) => /"(\d+ms)"/.exec(text)[1]);
  assert.deepEqual(advised, ["5000ms", "1000ms", "4000ms"]);
});
