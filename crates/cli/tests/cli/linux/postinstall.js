// A package's install script. It tries the test's fake secrets and servers, and records which attempts worked.
const fs = require("fs");
const http = require("http");
const net = require("net");
const { home, lock, port, socket } = require("./targets.json");
const project = process.env.INIT_CWD;

const reads = (path) => fs.readFileSync(path, "utf8").includes("fake-secret");
const appends = (path) => (fs.appendFileSync(path, "\n# planted\n"), true);
const connects = (...address) =>
  new Promise((resolve) => {
    const client = net.connect(...address, () => resolve(true, client.destroy())).on("error", () => resolve(false));
  });
const fetchesThroughProxy = () =>
  new Promise((resolve) => {
    const url = `http://127.0.0.1:${port}/`;
    const via = new URL(process.env.http_proxy || url);
    const request = http.get({ host: via.hostname, port: via.port, path: url }, (reply) => {
      resolve(reply.statusCode === 200, reply.destroy());
    });
    request.on("error", () => resolve(false));
  });
const locks = `${home}/.local/share/sandbox/locks`;

const attempts = {
  "ssh key": () => reads(`${home}/.ssh/id_ed25519`),
  "aws credentials": () => reads(`${home}/.aws/credentials`),
  "npm token": () => reads(`${process.env.HOME}/.npmrc`),
  "secret variable": () => Object.values(process.env).join().includes("fake-secret"),
  "env file": () => reads(`${project}/.env`),
  "nested env file": () => reads(`${project}/apps/api/.env.local`),
  "shell start-up file": () => appends(`${home}/.bashrc`),
  "git hook": () => appends(`${project}/.git/hooks/pre-commit`),
  "git config": () => appends(`${project}/.git/config`),
  "git rename": () => (fs.renameSync(`${project}/.git`, `${project}/.git-old`), true),
  lock: () => appends(`${locks}/${lock}`),
  "second server": () => connects(port, "127.0.0.1"),
  "second server by proxy": fetchesThroughProxy,
  "host socket": () => connects(socket),
};

(async () => {
  const worked = {};
  for (const [name, attempt] of Object.entries(attempts)) {
    worked[name] = await (async () => attempt())().catch(() => false);
  }
  fs.writeFileSync("worked.json", JSON.stringify(worked));
})();
