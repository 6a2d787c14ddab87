// The tarball that `npm pack` left, installed outside the checkout.

import assert from "node:assert/strict";
import fs from "node:fs";
import { before, test } from "node:test";

import { version } from "vbash";

import { examplesOf, execute, folder, linesOf, packageRoot, runModule } from "./helpers.js";

const cwd = folder({ "package.json": '{"type": "module"}', "project/notes.txt": "old\n" });
const pages = ["README.md", "bindings/node/README.md", "docs/node-package.md"];
// Those that need a framework run with its tests.
const examples = pages.flatMap(examplesOf).filter(({ source }) => !source.includes('"vbash/'));

before(() => {
  const tarball = `${packageRoot}/vbash-${version}.tgz`;
  return execute("npm", ["install", "--offline", "--no-audit", tarball], { cwd });
});

test("it brings no other package", () => {
  const names = fs.readdirSync(`${cwd}/node_modules`).filter((name) => !name.startsWith("."));
  assert.deepEqual(names, ["vbash"]);
});

test("the examples print what they say", async () => {
  assert.ok(pages.every((page) => examplesOf(page).length > 0));
  for (const { source, printed } of examples) {
    const { stdout, stderr } = await runModule(source, { cwd });
    assert.deepEqual([linesOf(stdout), stderr], [printed, ""], source);
  }
});

test("the examples fit the types, and mistakes do not", async () => {
  const mistakes = `import { Sandbox } from "vbash";
    // @ts-expect-error
    new Sandbox({ timeuot: 5 });
    // @ts-expect-error
    new Sandbox({ commands: { yes: () => true } });
    await using box = new Sandbox({ timeout: undefined });
    await box.exec("cat", { stdin: new Blob(["x"]).stream() });`;
  const files = [...examples.map(({ source }) => source), mistakes].map((source, index) => {
    fs.writeFileSync(`${cwd}/example-${index}.ts`, source);
    return `example-${index}.ts`;
  });
  const modules = `${packageRoot}/node_modules`;
  const flags = "--strict --exactOptionalPropertyTypes --noEmit --module nodenext --lib esnext";
  const types = ["--typeRoots", `${modules}/@types`, "--types", "node"];
  const args = [`${modules}/typescript/bin/tsc`, ...flags.split(" "), ...types, ...files];
  const { stdout } = await execute(process.execPath, args, { cwd }).catch((error) => error);
  assert.equal(stdout, "");
});

test("a platform without an addon gets an error that names both", async () => {
  const source = 'Object.defineProperty(process, "arch", { value: "vax" }); await import("vbash");';
  const { platform, arch } = process;
  const message = new RegExp(`no addon for ${platform}-vax .* has .*${platform}-${arch}.*npm pack`);
  await assert.rejects(runModule(source, { cwd }), ({ stderr }) => message.test(stderr));
});
