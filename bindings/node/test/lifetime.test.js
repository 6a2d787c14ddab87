// The process, its workers and its collector.

import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import fs from "node:fs";
import { test } from "node:test";

import { folder, onLinux, open, runModule } from "./helpers.js";

const IMPORT = 'import { Sandbox } from "vbash";';

function processesWith(argument) {
  const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.filter((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, "utf8") === `sleep\0${argument}\0`;
    } catch {
      return false;
    }
  });
}

test("a pending operation keeps the process alive, and an idle sandbox does not", async () => {
  const { stdout } = await runModule(`${IMPORT}
    globalThis.box = new Sandbox({ commands: { late: () => "late" }, onEvent() {} });
    box.spawn("sleep 600").then((job) => job.stdout);
    box.exec("sleep 0.2; late").then((result) => console.log(result.stdout));`);
  assert.equal(stdout, "late\n");
});

const ENDINGS = {
  "its natural end": "",
  "process.exit in a call": 'box.exec("sleep 600"); setTimeout(() => process.exit(0), 50);',
  "an uncaught error": 'process.on("exit", () => (process.exitCode = 0)); throw new Error("x");',
};

for (const [name, ending] of Object.entries(ENDINGS)) {
  test(`${name} leaves no process and no folder`, onLinux, async () => {
    const [TMPDIR, seconds] = [folder(), randomInt(1e6, 1e9)];
    const { stdout } = await runModule(
      `${IMPORT}
      import fs from "node:fs";
      globalThis.box = new Sandbox({ backend: "landlock" });
      await box.exec("sleep ${seconds} &", { leaveJobs: true });
      console.log(fs.readdirSync(process.env.TMPDIR, { recursive: true }).length > 1);
      globalThis.opening = new Sandbox({ backend: "bwrap" });
      ${ending}`,
      { env: { TMPDIR } },
    );
    assert.equal(stdout, "true\n");
    assert.deepEqual([processesWith(seconds), fs.readdirSync(TMPDIR)], [[], []]);
  });

  test(`${name} saves what a job did to the session`, async (t) => {
    const session = `${folder()}/session`;
    await runModule(`${IMPORT}
      globalThis.box = new Sandbox({ session: ${JSON.stringify(session)} });
      const job = await box.spawn("read -r line; echo $line > note");
      job.stdin.end("kept\\n");
      await job.wait();
      ${ending}`);
    assert.equal(await open(t, { session }).files.readText("note"), "kept\n");
  });
}

test("process.exit within a callback ends the process", async () => {
  for (const options of [
    "{ commands: { cat: quit } }",
    "{ files: { f: quit } }",
    "{ onEvent: quit }",
  ]) {
    const { stdout } = await runModule(`${IMPORT}
      const quit = () => process.exit(0);
      await new Sandbox({ ...${options}, timeout: "none" }).exec("cat f; sleep 600");
      console.log("it went on");`);
    assert.equal(stdout, "");
  }
});

test(
  "the collector frees a forgotten sandbox, and not one whose job is held",
  onLinux,
  async () => {
    const { stdout } = await runModule(
      `${IMPORT}
    import fs from "node:fs";
    import { setTimeout as delay } from "node:timers/promises";
    const count = () => fs.readdirSync(process.env.TMPDIR, { recursive: true }).length;
    const job = await new Sandbox({ commands: { hi: () => "hi" } }).spawn("read; hi");
    await (async () => {
      const box = new Sandbox({ backend: "landlock", onEvent: () => box.isClosed });
      await box.exec("touch f");
    })();
    console.log(count() > 1);
    while (count() > 0) {
      gc();
      await delay(10);
    }
    job.stdin.end();
    await job.wait();
    console.log(job.newOutput().stdout);`,
      { env: { TMPDIR: folder() } },
    );
    assert.equal(stdout, "true\nhi\n");
  },
);

test("cycles with callbacks leave nothing on the heap", async () => {
  const { stdout } = await runModule(`${IMPORT}
    async function heapAfter(cycles) {
      for (let cycle = 0; cycle < cycles; cycle += 1) {
        const ballast = Array(8000).fill(cycle);
        const box = new Sandbox({ commands: { hi: () => String(ballast.length) } });
        await box.exec("hi", { stdin: ["x"] });
        await box.close();
      }
      gc();
      return process.memoryUsage().heapUsed;
    }
    const before = await heapAfter(20);
    console.log((await heapAfter(100)) - before);`);
  // The ballast of every cycle would be 6.4 MB.
  assert.ok(Number(stdout) < 1_500_000, stdout);
});

test("a worker that is terminated in a call takes its sandboxes along", onLinux, async () => {
  const [TMPDIR, seconds] = [folder(), randomInt(1e6, 1e9)];
  const worker = `${IMPORT}
    import { parentPort } from "node:worker_threads";
    const hang = () => new Promise(() => parentPort.postMessage("hanging"));
    for await (const chunk of new Sandbox({ backend: "landlock" }).stream("echo; sleep ${seconds}")) {
      new Sandbox({ timeout: "none" }).stream("yes");
      await new Sandbox({ commands: { hang }, timeout: "none" }).exec("hang");
    }`;
  // Only the workers load the addon, so that the last one's end may unload it.
  const { stdout } = await runModule(
    `import { once } from "node:events";
    import fs from "node:fs";
    import { Worker } from "node:worker_threads";
    const count = () => fs.readdirSync(process.env.TMPDIR, { recursive: true }).length;
    for (const round of [1, 2]) {
      const worker = new Worker(${JSON.stringify(worker)}, { eval: true });
      const [message] = await once(worker, "message");
      const wasInUse = count() > 1;
      await worker.terminate();
      console.log(message, wasInUse, count());
    }
    // The addon's idle threads end meanwhile.
    await new Promise((resolve) => setTimeout(resolve, 1200));`,
    { env: { TMPDIR } },
  );
  assert.equal(stdout, "hanging true 0\n".repeat(2));
  assert.deepEqual(processesWith(seconds), []);
});

test("a worker's end leaves the main thread's sandboxes open", async () => {
  const worker = `${IMPORT} console.log((await new Sandbox().exec("printf worker")).stdout);`;
  const { stdout } = await runModule(`${IMPORT}
    import { once } from "node:events";
    import { Worker } from "node:worker_threads";
    const box = new Sandbox();
    await once(new Worker(${JSON.stringify(worker)}, { eval: true }), "exit");
    console.log((await box.exec("printf main")).stdout);`);
  assert.equal(stdout, "worker\nmain\n");
});
