// Fills dist/ with the compiled TypeScript, and native/ with the addon. `npm pack` runs it.
//
// VBASH_ADDONS names what to use instead of a release build: a library for this machine, or a
// folder of files named vbash.PLATFORM-ARCH.node.

import { execFileSync, execSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const ownAddon = `vbash.${process.platform}-${process.arch}.node`;
// Standard output is left to npm, which prints the tarball's name there.
const toStderr = { cwd: root, stdio: ["ignore", 2, 2] };

function compileTypeScript() {
  const compiler = path.join(root, "node_modules/typescript/bin/tsc");
  if (!fs.existsSync(compiler)) {
    // The flags undo what `npm pack --dry-run` and NODE_ENV would pass down.
    execSync("npm ci --include=dev --ignore-scripts --no-dry-run", toStderr);
  }
  fs.rmSync(path.join(root, "dist"), { recursive: true, force: true });
  execFileSync(process.execPath, [compiler], toStderr);
}

/** Gives the library's path, which cargo knows best. */
function buildAddon() {
  const build = ["build", "--release", "--locked", "--package", "vbash-napi"];
  const messages = execFileSync("cargo", [...build, "--message-format=json-render-diagnostics"], {
    cwd: path.join(root, "../.."),
    stdio: ["ignore", "pipe", 2],
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  const lines = messages.trim().split("\n");
  const artifacts = lines.map((line) => JSON.parse(line)).filter((message) => message.filenames);
  const addon = artifacts.find(
    (artifact) => artifact.target.kind.includes("cdylib") && artifact.target.name === "vbash_napi",
  );
  return addon.filenames.find((file) => /\.(so|dylib|dll)$/.test(file));
}

/** Gives each addon's name in the package, and its file. */
function findAddons() {
  if (!process.env.VBASH_ADDONS) {
    return [[ownAddon, buildAddon()]];
  }
  const given = path.resolve(process.env.INIT_CWD ?? ".", process.env.VBASH_ADDONS);
  if (!fs.statSync(given).isDirectory()) {
    return [[ownAddon, given]];
  }
  const names = fs.readdirSync(given).filter((name) => /^vbash\.\w+-\w+\.node$/.test(name));
  if (names.length === 0) {
    throw new Error(`VBASH_ADDONS: ${given} has no file with a name such as ${ownAddon}`);
  }
  return names.map((name) => [name, path.join(given, name)]);
}

function placeAddons(addons) {
  // They are read first, since they may lie in the folder that is emptied.
  const contents = addons.map(([name, file]) => [name, fs.readFileSync(file)]);
  const folder = path.join(root, "native");
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder);
  for (const [name, content] of contents) {
    fs.writeFileSync(path.join(folder, name), content);
  }
}

compileTypeScript();
placeAddons(findAddons());
fs.copyFileSync(path.join(root, "../../LICENSE"), path.join(root, "LICENSE"));
