import assert from "node:assert/strict";
import { test } from "node:test";

import { generateText, stepCountIs } from "ai";
import { createBashTool } from "bash-tool";
import { bashToolOptions } from "vbash/bash-tool";

import { needs, open } from "../helpers.js";
import { scriptedModel, shownTo } from "./model.js";

for (const backend of ["virtual", "landlock"]) {
  test(`bash-tool completes a tool loop on ${backend}`, needs(backend), async (t) => {
    const box = open(t, { backend, maxOutput: "1M" });
    const files = { "fruit.txt": "pear\n" };
    const { tools } = await createBashTool({ ...(await bashToolOptions(box)), files });
    const model = scriptedModel([
      ["writeFile", { path: "more/é.txt", content: "apple\n" }],
      ["bash", { command: "sort fruit.txt more/* > sorted; cd more; exit 2" }],
      ["readFile", { path: "sorted" }],
      ["readFile", { path: "missing" }],
      ["bash", { command: "curl -s http://blocked.test" }],
      ["bash", { command: "yes >&2" }],
    ]);
    const { text } = await generateText({ model, tools, stopWhen: stepCountIs(9), prompt: "Go." });
    assert.equal(text, "done");
    const [, sort, sorted, missing, blocked, limited] = shownTo(model);
    assert.deepEqual([sort.exitCode, sorted.content], [2, "apple\npear\n"]);
    assert.match(missing, /No such file/);
    assert.match(blocked.stderr, /blocked\.test.*allowNetOut/);
    assert.match(limited.stderr, /`maxOutput`.*stderr truncated/s);
    assert.match(tools.bash.description, /Available tools:.*sed/);
  });
}

test("a folder that bash-tool would read as shell syntax is refused", async (t) => {
  await assert.rejects(bashToolOptions(open(t, { cwd: "/tmp/$(x)" })), { option: "cwd" });
});
