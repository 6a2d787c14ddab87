import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { describe, it } from "node:test";

import { generateText, stepCountIs, tool } from "ai";
import { createSandboxSession } from "vbash/ai";
import { z } from "zod";

import { folder, needs, open } from "../helpers.js";
import { scriptedModel, shownTo } from "./model.js";

const tools = {
  shell: tool({
    inputSchema: z.object({ command: z.string() }),
    execute: ({ command }, { abortSignal, experimental_sandbox: session }) =>
      session.run({ command, abortSignal }),
  }),
  write: tool({
    inputSchema: z.object({ path: z.string(), content: z.string() }),
    execute: (input, { experimental_sandbox: session }) => session.writeTextFile(input),
  }),
};

for (const backend of ["virtual", "landlock"]) {
  describe(`the AI SDK on ${backend}`, needs(backend), () => {
    const start = (t, options) => createSandboxSession(open(t, { backend, ...options }));

    it("completes a tool loop, in which the model sees denials and limits", async (t) => {
      const session = await start(t, {
        workspace: folder(),
        maxOutput: "1M",
        maxCapturedOutput: 100,
      });
      const model = scriptedModel([
        ["write", { path: "src/fruit.txt", content: "pear\napple\n" }],
        ["shell", { command: "sort src/fruit.txt" }],
        ["shell", { command: "curl -s http://blocked.test" }],
        ["shell", { command: "yes" }],
      ]);
      const settings = { model, tools, stopWhen: stepCountIs(9), experimental_sandbox: session };
      assert.equal((await generateText({ ...settings, prompt: "Go." })).text, "done");
      const [, sorted, blocked, limited] = shownTo(model);
      assert.deepEqual(sorted, { stdout: "apple\npear\n", stderr: "", exitCode: 0 });
      assert.match(blocked.stderr, /blocked\.test.*allowNetOut/);
      assert.match(limited.stderr, /`maxOutput`\n.*`maxCapturedOutput`/);
      assert.match(session.description, /no network/);
      assert.doesNotMatch(session.description, /last from call to call/);
    });

    it("gives each command its own folder and variables, which stay text", async (t) => {
      const session = await start(t, { env: { KEPT: "kept" } });
      const awkward = `-é "$(touch hit)" 'x'`;
      await session.writeTextFile({ path: `${awkward}/f`, content: "in " });
      const command = 'cat f; echo "$A $KEPT $#"; cd /; export KEPT=changed';
      const env = { A: awkward };
      const first = await session.run({ command, workingDirectory: awkward, env });
      assert.equal(first.stdout, `in ${awkward} kept 0\n`);
      assert.equal(
        (await session.run({ command: 'ls; echo "$A$KEPT"' })).stdout,
        `${awkward}\nkept\n`,
      );
      const lost = await session.run({ command: "echo ran", workingDirectory: "missing" });
      assert.deepEqual([lost.stdout, lost.exitCode], ["", 1]);
      await assert.rejects(session.run({ command: "true", env: { "A=B": "c" } }), {
        option: "env",
      });
    });

    it("shortens output, and stops at a signal", async (t) => {
      const session = await start(t);
      const result = await session.run({ command: "echo éééé", maxOutputLength: 2 });
      assert.deepEqual([result.stdout, result.stdoutLength, result.stderrLength], ["éé", 5, 0]);
      const running = session.run({ command: "sleep 600", abortSignal: AbortSignal.timeout(50) });
      await assert.rejects(running, { name: "TimeoutError" });
    });

    it("lets what a command starts in the background run on", async (t) => {
      const session = await start(t);
      await session.run({ command: "{ until [ -e go ]; do sleep 0.01; done; echo on > went; } &" });
      const command = "touch go; until [ -s went ]; do sleep 0.01; done; cat went";
      assert.equal((await session.run({ command })).stdout, "on\n");
    });

    it("waits for a process whose output is not read, and loses none that is", async (t) => {
      const session = await start(t);
      const command = "head -c 3000000 /dev/zero | tee /dev/stderr";
      assert.deepEqual(await (await session.spawn({ command })).wait(), { exitCode: 0 });
      const read = await session.spawn({ command });
      const [, stdout] = await Promise.all([read.wait(), text(read.stdout)]);
      assert.equal(stdout.length, 3_000_000);
    });

    it("spawns processes", async (t) => {
      const session = await start(t);
      const cat = await session.spawn({
        command: "cat; curl -s blocked.test; exit 3",
        stdin: true,
      });
      await new Blob(["é"]).stream().pipeTo(cat.stdin);
      assert.equal(await text(cat.stdout), "é");
      assert.match(await text(cat.stderr), /allowNetOut/);
      assert.deepEqual(await cat.wait(), { exitCode: 3 });

      const closed = await session.spawn({ command: "cat" });
      assert.deepEqual(["stdin" in closed, await closed.wait()], [false, { exitCode: 0 }]);
      const killed = await session.spawn({ command: "sleep 600" });
      await killed.kill();
      await killed.kill();
      assert.equal((await killed.wait()).exitCode, 130);

      const controller = new AbortController();
      const aborted = await session.spawn({ command: "sleep 600", abortSignal: controller.signal });
      controller.abort(new Error("enough"));
      await assert.rejects(aborted.wait(), /enough/);
      assert.match(await text(aborted.stderr), /cancelled/);
    });

    it("handles files as the interface describes", async (t) => {
      const session = await start(t);
      await session.writeFile({ path: "d/f", content: new Blob(["1\r\n2\r\n3\r\n"]).stream() });
      await session.writeTextFile({ path: "latin", content: "é", encoding: "latin1" });
      await session.run({ command: "ln -s d link; ln -s nowhere dangling" });
      assert.deepEqual([...(await session.readBinaryFile({ path: "latin" }))], [0xe9]);
      assert.equal(await session.readTextFile({ path: "latin", encoding: "latin1" }), "é");
      assert.equal(await text(await session.readFile({ path: "link/f" })), "1\r\n2\r\n3\r\n");
      assert.equal(await session.readTextFile({ path: "d/f", endLine: 2 }), "1\r\n2");
      assert.equal(await session.readTextFile({ path: "d/f", startLine: 3, endLine: 9 }), "3\r\n");
      assert.deepEqual(await session.stat({ path: "d/f" }), { type: "file", size: 9 });
      assert.equal((await session.stat({ path: "link" })).type, "directory");
      const entries = await session.listDirectory({ path: "." });
      assert.deepEqual(
        entries.map(({ type }) => type),
        ["directory", "symlink", "file", "symlink"],
      );
      for (const method of [
        "readFile",
        "readBinaryFile",
        "readTextFile",
        "stat",
        "listDirectory",
      ]) {
        assert.equal(await session[method]({ path: "dangling" }), null, method);
      }
      await assert.rejects(session.listDirectory({ path: "latin" }), { code: "ENOTDIR" });
      await assert.rejects(session.writeTextFile({ path: "d", content: "" }), { code: "EISDIR" });
      await assert.rejects(session.deleteFile({ path: "d" }), { code: "EISDIR" });
      assert.equal(await session.deleteFile({ path: "link" }), true);
      assert.equal(await session.deleteFile({ path: "link" }), false);
      assert.equal((await session.stat({ path: "d" })).type, "directory");
    });
  });
}
