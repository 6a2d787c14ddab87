// Custom commands, events and approvals, well and badly behaved.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ReentryError } from "vbash";

import { deferred, never, open, serve, until } from "./helpers.js";

function openWithWarnings(t, options) {
  const warnings = [];
  return [open(t, { ...options, onWarning: (text) => warnings.push(text) }), warnings];
}

test("a command has arguments, variables, streams and files", async (t) => {
  async function report({ name, args, argsBytes, cwd, env, stdin, stdout, stderr, files }) {
    await files.write("copy", (await stdin.text()).toUpperCase());
    await stdout.write(JSON.stringify([name, args[0], argsBytes[1][0], cwd, env.WHO]));
    await stderr.write(await files.read("copy"));
    return 3;
  }
  const box = open(t, { commands: { report } });
  const result = await box.exec("cd /tmp; echo é | WHO=me report 'a b' $'\\xff'");
  assert.deepEqual(JSON.parse(result.stdout), ["report", "a b", 255, "/tmp", "me"]);
  assert.deepEqual([result.stderr, result.exitCode], ["É\n", 3]);
  assert.equal(await box.files.readText("/tmp/copy"), "É\n");
});

test("a command may return its output, and need not await its writes", async (t) => {
  const commands = {
    text: () => "a\n",
    all: async () => ({ stdout: Buffer.from("b\n"), stderr: "c", exitCode: 2 }),
    count({ stdout }) {
      for (let n = 1; n <= 50; n += 1) {
        stdout.write(`${n}\n`);
      }
    },
  };
  const result = await open(t, { commands }).exec("text; all; echo $?; count | cmp - <(seq 50)");
  assert.deepEqual([result.stdout, result.stderr, result.exitCode], ["a\nb\n2\n", "c", 0]);
});

test("commands stream through a pipeline, and end quietly with it", async (t) => {
  const commands = {
    async endless({ stdout }) {
      for (;;) {
        await stdout.write("y\n");
      }
    },
    async upper({ stdin, stdout }) {
      for await (const chunk of stdin) {
        await stdout.write(String(chunk).toUpperCase());
      }
    },
  };
  const [box, warnings] = openWithWarnings(t, { commands });
  const result = await box.exec("endless | upper | head -2");
  await box.exec("true");
  assert.deepEqual([result.stdout, result.stderr, warnings], ["Y\nY\n", "", []]);
});

test("a command that throws or gives the wrong thing fails, and is reported", async (t) => {
  const unreadable = new Proxy({}, { get: () => assert.fail() });
  const cases = [
    [() => assert.fail("boom"), /boom/],
    [() => Promise.reject(new Error("later")), /later/],
    [() => Promise.reject(), /undefined/],
    [() => Promise.reject(unreadable), /cannot be read/],
    [() => true, /not Boolean/],
    [() => null, /not Null/],
    [() => 256, /0 to 255/],
    [() => ({ code: 1 }), /not code/],
    [() => ({ stdout: 1 }), /not Number/],
  ];
  for (const [bad, message] of cases) {
    const [box, warnings] = openWithWarnings(t, { commands: { bad } });
    const result = await box.exec("bad; echo $?");
    assert.equal(result.stdout, "1\n");
    assert.match(result.stderr, message);
    assert.match(warnings.join(), message);
  }
});

test("a command that never settles is abandoned, signalled and reported", async (t) => {
  const started = deferred();
  const hang = (invocation) => {
    started.resolve(invocation);
    return never();
  };
  const [box, warnings] = openWithWarnings(t, { commands: { hang }, timeout: "none" });
  const call = box.exec("hang");
  const { signal, stdout } = await started.promise;
  assert.equal(signal.aborted, false);
  box.cancel();
  assert.equal((await call).termination, "cancelled");
  await until(() => signal.aborted);
  await assert.rejects(stdout.write("late"));
  assert.equal((await box.exec("hang", { timeout: 0.1 })).termination, "timeout");
  await until(() => warnings.some((text) => /`hang` has not settled/.test(text)));
});

test("a callback that uses its own sandbox gets an error", async (t) => {
  const errors = [];
  const reenter = async () => {
    await new Promise(setImmediate);
    errors.push(await box.exec("true").catch((error) => error));
  };
  const other = open(t, { commands: { reenter } });
  const commands = { reenter, around: async () => (await other.exec("reenter")).exitCode };
  const box = open(t, { commands, timeout: "none" });
  async function* stdin() {
    await reenter();
    yield "";
  }
  assert.equal((await box.exec("reenter && around && cat", { stdin: stdin() })).exitCode, 0);
  assert.deepEqual(
    errors.map((error) => error.constructor),
    Array(3).fill(ReentryError),
  );
});

test("a callback may use a fork, and its own sandbox once it has returned", async (t) => {
  const later = deferred();
  const commands = {
    async delegate() {
      const results = await Promise.all([fork.exec("echo a"), fork.exec("echo b")]);
      setImmediate(() => later.resolve(box.exec("echo later")));
      return results.map((result) => result.stdout).join("");
    },
  };
  const box = open(t, { commands });
  const fork = await box.fork();
  assert.equal((await box.exec("delegate")).stdout, "a\nb\n");
  assert.equal((await later.promise).stdout, "later\n");
  await fork.close();
});

test("a command may close its own sandbox", async (t) => {
  const box = open(t, { commands: { quit: () => box.close() }, timeout: "none" });
  assert.equal((await box.exec("quit; sleep 600")).termination, "cancelled");
});

test("a listener has a call's events by the time it returns", async (t) => {
  const events = [];
  await open(t, { onEvent: (event) => events.push(event) }).exec("ls /missing");
  assert.deepEqual(
    events.map(({ event }) => event),
    ["call-started", "command-started", "call-ended"],
  );
  assert.deepEqual(
    [events[0].scriptBytes, events[1].program, events[2].exitCode],
    [11, "/usr/bin/ls", 2],
  );
});

test("a listener that throws or never settles stops no call", async (t) => {
  const [box, warnings] = openWithWarnings(t, { onEvent: () => assert.fail("deaf") });
  assert.equal((await box.exec("echo on")).stdout, "on\n");
  assert.match(warnings[0], /onEvent failed: deaf/);
  assert.equal((await open(t, { onEvent: never }).exec("echo on")).stdout, "on\n");
});

test("a warning is emitted on the process if onWarning is missing or fails", async (t) => {
  const emitted = t.mock.method(process, "emitWarning", () => {});
  const commands = { bad: () => assert.fail("boom") };
  await open(t, { commands }).exec("bad");
  await open(t, { commands, onWarning: () => assert.fail("worse") }).exec("bad");
  const texts = emitted.mock.calls.map((call) => call.arguments[0]);
  assert.match(texts.join("\n"), /^.*boom\n.*boom.*worse.*$/);
});

test("only true approves a host", async (t) => {
  const host = await serve(t, (_request, response) => response.end("hello"));
  const fetchWith = async (approveHost, timeout) => {
    const [box, warnings] = openWithWarnings(t, { approveHost, timeout });
    const { stdout, termination } = await box.run(["curl", "-s", host]);
    return [stdout, termination, warnings.length];
  };
  const isIt = async (name, port) => `${name}:${port}` === host;
  assert.deepEqual(await fetchWith(isIt), ["hello", "exited", 0]);
  assert.deepEqual(await fetchWith(() => false), ["", "exited", 0]);
  assert.deepEqual(await fetchWith(() => "no"), ["", "exited", 1]);
  assert.deepEqual(await fetchWith(() => assert.fail()), ["", "exited", 1]);
  assert.deepEqual(await fetchWith(never, 0.1), ["", "timeout", 0]);
});
