import assert from "node:assert/strict";
import os from "node:os";

import { MockLanguageModelV4 } from "ai/test";

const outside = Object.values(os.networkInterfaces())
  .flat()
  .filter(({ internal }) => !internal);
assert.deepEqual(
  outside,
  [],
  "these tests need a network with only loopback: use scripts/test-node",
);

function step(content, reason) {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  return { content: [content], finishReason: { unified: reason }, usage, warnings: [] };
}

/** A model that makes these calls, each a tool's name and its input, and then says "done". */
export function scriptedModel(calls) {
  const steps = calls.map(([toolName, input], index) => {
    const call = { type: "tool-call", toolCallId: `call-${index}`, toolName };
    return step({ ...call, input: JSON.stringify(input) }, "tool-calls");
  });
  steps.push(step({ type: "text", text: "done" }, "stop"));
  return new MockLanguageModelV4({ doGenerate: async () => steps.shift() });
}

/** The tools' results, as the model was last shown them. */
export function shownTo(model) {
  const messages = model.doGenerateCalls.at(-1).prompt.filter(({ role }) => role === "tool");
  return messages.flatMap(({ content }) => content.map(({ output }) => output.value));
}
