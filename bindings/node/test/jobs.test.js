import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { test } from "node:test";

import { open, until } from "./helpers.js";

test("more than its buffers hold goes through a job", async (t) => {
  const job = await open(t).spawn(["cat"]);
  const bytes = randomBytes(5_000_000);
  const reading = buffer(job.stdout);
  await Promise.all([job.wait(), pipeline(Readable.from([bytes]), job.stdin)]);
  assert.ok(bytes.equals(await reading));
});

test("a call leaves jobs only when asked, and their output can be polled", async (t) => {
  const box = open(t);
  const script = "{ printf 'a\\xc3'; until [ -e go ]; do sleep 0.01; done; printf '\\xa9'; } &";
  assert.equal((await box.exec(script, { timeout: 0.2 })).termination, "timeout");
  const { stdout } = await box.exec(`${script.replace("printf 'a\\xc3';", "")} echo $!`, {
    leaveJobs: true,
  });
  const [left] = await box.jobs();
  assert.deepEqual(left.pids, [Number(stdout)]);

  const job = await box.spawn(script);
  await until(() => job.newOutput().stdout === "a");
  await box.files.write("go", "");
  await job.wait();
  assert.equal(job.newOutput().stdout, "é");
  assert.deepEqual(
    (await box.jobs()).map(({ id }) => id),
    [left.id, job.id],
  );
});

test("giving up a wait leaves the job running, and kill ends it", async (t) => {
  const job = await open(t).spawn("sleep 600");
  assert.equal(job.command, "sleep 600");
  assert.equal(await job.wait({ timeout: 0.01 }), undefined);
  await assert.rejects(job.wait({ timeout: "10ms" }), { option: "timeout" });
  const controller = new AbortController();
  const waiting = job.wait({ signal: controller.signal });
  controller.abort();
  await assert.rejects(waiting, { name: "AbortError" });
  assert.ok(job.isRunning);
  job.kill();
  assert.equal((await job.wait()).termination, "cancelled");
});

test("a job ends at its timeout, at its signal, and when it is disposed of", async (t) => {
  const box = open(t);
  const timed = await box.spawn("sleep 600", { timeout: 0.05 });
  assert.equal((await timed.wait()).limit, "time");
  const controller = new AbortController();
  const aborted = await box.spawn("sleep 600", { signal: controller.signal });
  controller.abort();
  assert.equal((await aborted.wait()).termination, "cancelled");
  const disposed = await box.spawn("sleep 600");
  await disposed[Symbol.asyncDispose]();
  assert.equal(disposed.isRunning, false);
});

test("a signal that fires while a job starts leaves none running", async (t) => {
  const box = open(t);
  for (let round = 0; round < 20; round += 1) {
    const controller = new AbortController();
    const spawning = box.spawn("sleep 600", { signal: controller.signal });
    await new Promise(setImmediate);
    controller.abort();
    await spawning.catch((error) => assert.equal(error.name, "AbortError"));
    await until(async () => (await box.jobs()).every((job) => !job.isRunning));
  }
});

test("a stream that is left early does not hold its job up", async (t) => {
  const job = await open(t).spawn("head -c 5000000 /dev/zero");
  const { stdout } = job;
  const waiting = job.wait();
  for await (const chunk of stdout) {
    assert.equal(chunk[0], 0);
    break;
  }
  assert.equal((await waiting).exitCode, 0);
});

test("output that was dropped is counted, and fails a stream", async (t) => {
  const box = open(t);
  const [polled, read] = await Promise.all(
    [1, 2].map(() => box.spawn("head -c 3000000 /dev/zero")),
  );
  await Promise.all([polled.wait(), read.wait()]);
  const { stdoutBytes, stdoutDropped } = polled.newOutput();
  assert.ok(stdoutDropped > 0);
  assert.equal(stdoutBytes.length + stdoutDropped, 3_000_000);
  await assert.rejects(buffer(read.stdout), /dropped/);
});

test("writing to a job that has ended fails with EPIPE", async (t) => {
  const job = await open(t).spawn("true");
  await job.wait();
  const error = await new Promise((resolve) => job.stdin.write("late", resolve));
  assert.equal(error.code, "EPIPE");
});

test("a job has its own denials", async (t) => {
  const job = await open(t).spawn("curl http://127.0.0.1:1");
  await job.wait();
  assert.deepEqual(
    job.denials.map(({ subject }) => subject),
    ["127.0.0.1:1"],
  );
});
