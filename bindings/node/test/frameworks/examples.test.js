import assert from "node:assert/strict";
import { test } from "node:test";

import { examplesOf, linesOf, runModule } from "../helpers.js";

test("the examples of the adapters print what they say", async () => {
  const examples = examplesOf("docs/node-package.md").filter(({ source }) =>
    source.includes('"vbash/'),
  );
  assert.equal(examples.length, 2);
  const model = `import { scriptedModel } from "./test/frameworks/model.js";
    const model = scriptedModel([["bash", { command: "sort -u fruit.txt > answer" }]]);`;
  for (const { source, printed } of examples) {
    assert.deepEqual(linesOf((await runModule(model + source)).stdout), printed, source);
  }
});
