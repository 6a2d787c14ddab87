// What holds on every backend.

import assert from "node:assert/strict";
import fs from "node:fs";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, it } from "node:test";

import { Changes, ClosedError, FileError, SandboxError } from "vbash";

import { folder, needs, open, serve, until } from "./helpers.js";

for (const backend of ["virtual", "landlock", "bwrap"]) {
  describe(backend, needs(backend), () => {
    it("keeps the shell's state, and runs calls in the order of calling", async (t) => {
      const box = open(t, { backend, env: { FIRST: "é" } });
      const calls = [
        box.exec("sleep 0.1; mkdir d; cd d; export LIST=$FIRST"),
        box.files.write("f", "x"),
        box.exec("LIST+=$(cat f)"),
      ];
      const result = await box.exec('echo "$LIST"; echo oops >&2; exit 3');
      await Promise.all(calls);
      assert.deepEqual([result.stdout, result.stderr, result.exitCode], ["éx\n", "oops\n", 3]);
      assert.match(await box.cwd(), /\/d$/);
      assert.equal((await box.enforcement()).backend, backend);
    });

    it("keeps arguments as text, and bytes as they are", async (t) => {
      const box = open(t, { backend });
      const awkward = "a 'b' $(c) \"d\"\r\n";
      assert.equal((await box.run(["printf", "%s", awkward])).stdout, awkward);
      assert.equal((await box.exec('printf %s "$1"', { args: [awkward] })).stdout, awkward);
      const bytes = Buffer.from([0, 255, 13, 10]);
      assert.deepEqual((await box.exec("cat", { stdin: bytes })).stdoutBytes, bytes);
    });

    it("ends a call at its timeout, and stays usable", async (t) => {
      const box = open(t, { backend });
      const result = await box.exec("sleep 600", { timeout: "100ms" });
      assert.deepEqual([result.exitCode, result.termination], [124, "timeout"]);
      assert.deepEqual([result.limit, result.option], ["time", "timeout"]);
      assert.equal((await box.exec("echo on")).stdout, "on\n");
    });

    it("rejects with the signal's reason, and stops the script", async (t) => {
      const workspace = folder();
      const box = open(t, { backend, workspace, timeout: "none" });
      const controller = new AbortController();
      const call = box.exec("touch started; sleep 600", { signal: controller.signal });
      await until(() => fs.existsSync(`${workspace}/started`));
      const reason = new Error("enough");
      controller.abort(reason);
      await assert.rejects(call, (error) => error === reason);
      assert.equal((await box.exec("echo on")).stdout, "on\n");
    });

    it("cancels a call that has only just been made", async (t) => {
      const box = open(t, { backend, timeout: "none" });
      const [first, second] = [box.exec("sleep 600"), box.exec("echo on")];
      box.cancel();
      assert.deepEqual([(await first).termination, (await first).exitCode], ["cancelled", 130]);
      assert.equal((await second).stdout, "on\n");
    });

    it("streams both ways at once", async (t) => {
      const box = open(t, { backend });
      const heard = new EventTarget();
      async function* questions() {
        const answered = once(heard, "answer");
        yield "1\n";
        await answered;
        yield "2\n";
      }
      const stream = box.stream('while read -r n; do echo "got $n"; done', { stdin: questions() });
      let output = "";
      for await (const chunk of stream) {
        output += chunk.text;
        heard.dispatchEvent(new Event("answer"));
      }
      assert.equal(output, "got 1\ngot 2\n");
      assert.equal((await stream.result).exitCode, 0);
    });

    it("rejects when its input fails, and the script does not see an end", async (t) => {
      const box = open(t, { backend });
      async function* broken() {
        yield "half";
        throw new Error("the source broke");
      }
      await assert.rejects(box.exec("cat && touch whole", { stdin: broken() }), /source broke/);
      await assert.rejects(box.files.info("whole"), { code: "ENOENT" });
    });

    it("talks to a job between calls", async (t) => {
      const box = open(t, { backend });
      const job = await box.spawn("read -r n; echo $((n * 2)); echo done >&2; exit 4");
      assert.equal((await box.exec("echo beside")).stdout, "beside\n");
      assert.ok(job.isRunning);
      job.stdin.end("21\n");
      assert.deepEqual(await Promise.all([text(job.stdout), text(job.stderr)]), ["42\n", "done\n"]);
      assert.deepEqual(await job.wait(), { exitCode: 4, termination: "exited" });
    });

    it("lets a job's daemon run on, with leaveJobs", async (t) => {
      const box = open(t, { backend });
      const script = "setsid -f sh -c 'sleep 0.3; touch made' > /dev/null 2>&1";
      await (await box.spawn(script, { leaveJobs: true })).wait();
      assert.equal((await box.files.info("made")).kind, "file");
    });

    it("reads and writes files", async (t) => {
      const box = open(t, { backend, files: { "a b/é.txt": "text" } });
      assert.equal(await box.files.readText("a b/é.txt"), "text");
      await box.files.write("a b/c/bytes", new Uint8Array([255, 0]));
      assert.deepEqual(await box.files.read("a b/c/bytes"), Buffer.from([255, 0]));
      assert.deepEqual(await box.files.list("a b"), ["c", "é.txt"]);
      await box.files.createDir("x/y", { recursive: true });
      assert.equal((await box.files.info("x/y")).kind, "directory");
      await assert.rejects(box.files.remove("x"), { code: "ENOTEMPTY" });
      await box.files.remove("x", { recursive: true });
      const error = await box.files.read("x").catch((thrown) => thrown);
      assert.ok(error instanceof FileError && error instanceof SandboxError);
      assert.deepEqual([error.name, error.code, error.path], ["FileError", "ENOENT", "x"]);
    });

    it("holds an overlay's changes back until they are applied", async (t) => {
      const [project, keepChangesIn] = [folder({ old: "1\n" }), folder()];
      const box = open(t, { backend, workspace: `${project}:overlay`, keepChangesIn });
      await box.exec("echo 2 > old; echo 3 > new");
      assert.match(await box.changes.diff(), /^-1\n\+2$/m);
      await box.close();
      assert.equal(fs.readFileSync(`${project}/old`, "utf8"), "1\n");
      const { written, refused } = await Changes.keptIn(keepChangesIn).apply();
      assert.deepEqual([written.length, refused], [2, []]);
      assert.equal(fs.readFileSync(`${project}/old`, "utf8"), "2\n");
    });

    it("masks a secret file until the option that it names is given", async (t) => {
      const workspace = folder({ ".env": "KEY=fake" });
      const masked = await open(t, { backend, workspace }).exec("cat .env");
      assert.doesNotMatch(masked.stdout, /fake/);
      const box = open(t, { backend, workspace, allowRead: [`${workspace}/.env`] });
      assert.equal((await box.exec("cat .env")).stdout, "KEY=fake");
    });

    it("blocks a host, and adds a secret header to one that is allowed", async (t) => {
      const heard = [];
      const host = await serve(t, (request, response) => {
        heard.push(request.headers.authorization);
        response.end("hello");
      });
      const secrets = [{ host, name: "Authorization", value: "Bearer fake-token" }];
      const script = 'curl -s "http://$1/"; env';
      const other = { backend, allowNetOut: ["127.0.0.1:1"] };
      const blocked = await open(t, other).exec(script, { args: [host] });
      assert.deepEqual(heard, []);
      assert.ok(blocked.denials.some((denial) => denial.option === "allowNetOut"));

      const box = open(t, { backend, allowNetOut: [host], secrets });
      const { stdout } = await box.exec(script, { args: [host] });
      assert.match(stdout, /^hello/);
      assert.deepEqual(heard, ["Bearer fake-token"]);
      assert.doesNotMatch(stdout + (await box.explain()), /fake-token/);
    });

    it("ends its call and its jobs when it is closed", async (t) => {
      const box = open(t, { backend, timeout: "none" });
      const job = await box.spawn("sleep 600");
      const running = box.exec("sleep 600");
      const waiting = assert.rejects(box.exec("true"), ClosedError);
      await Promise.all([box.close(), box.close(), waiting]);
      assert.equal((await running).termination, "cancelled");
      assert.equal(job.isRunning, false);
      await assert.rejects(box.files.read("f"), ClosedError);
    });
  });
}
