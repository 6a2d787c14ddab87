// Measures the Node package for packages.py, and prints the results as JSON.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Sandbox } from "vbash";

const ROUNDS = 9;
const ROUND_MILLISECONDS = 300;
const BUSY = "for ((i = 0; i < 3000000; i++)); do :; done";

async function withVbash() {
  const box = new Sandbox();
  const result = await box.exec("echo hi");
  await box.close();
  return result;
}

const withChildProcess = () => promisify(execFile)("bash", ["-c", "echo hi"]);

async function secondsEach(cycle) {
  let count = 0;
  const start = performance.now();
  while (performance.now() - start < ROUND_MILLISECONDS) {
    const { stdout } = await cycle();
    if (stdout !== "hi\n") throw new Error(`${cycle} printed ${stdout}`);
    count += 1;
  }
  return (performance.now() - start) / count / 1000;
}

function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

async function race(cycles) {
  const times = Object.fromEntries(Object.keys(cycles).map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, cycle] of Object.entries(cycles)) times[name].push(await secondsEach(cycle));
  }
  return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, median(values)]));
}

async function timeBusyScripts(count) {
  const start = performance.now();
  const results = await Promise.all(Array.from({ length: count }, () => new Sandbox().exec(BUSY)));
  if (results.some((result) => result.exitCode !== 0)) throw new Error("the busy script failed");
  return performance.now() - start;
}

async function residentBytesAfter(cycles) {
  for (let count = 0; count < cycles; count++) await withVbash();
  return process.memoryUsage.rss();
}

// The first cycles let the collector's spaces reach their size.
const resident = [await residentBytesAfter(100_000), await residentBytesAfter(100_000)];

// Before the peers are loaded, since a larger process is slower to fork.
const seconds = await race({ vbash: withVbash, "`child_process.execFile`": withChildProcess });
const justBash = await import("just-bash");
const bashkit = await import("@everruns/bashkit");
const peers = await race({
  "just-bash": () => new justBash.Bash().exec("echo hi"),
  bashkit: () => new bashkit.Bash().execute("echo hi"),
  "bashkit's blocking call": () => new bashkit.Bash().executeSync("echo hi"),
});

const ratios = [];
for (let round = 0; round < 5; round++) ratios.push((await timeBusyScripts(2)) / (await timeBusyScripts(1)));
console.log(JSON.stringify({ seconds: { ...seconds, ...peers }, two_over_one: median(ratios), resident }));
