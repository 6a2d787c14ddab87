//! The documented recipe for a coding agent's own CLI, with a mock agent and a loopback API.

use super::allow;
use super::question::{PEXPECT, PYTHON};
use crate::linux::machine::{Finish, Machine, text};
use crate::linux::server::Server;

/// It sends its login to the API, saves its files by renaming, and commits what the user types.
const AGENT: &str = r#"#!/usr/bin/python3
import os, subprocess, sys, tty, urllib.request
from pathlib import Path

def save(path, content):
    new = path.with_name(path.name + ".tmp")
    new.write_text(content)
    new.rename(path)

login = Path.home() / ".claude/.credentials.json"
state = Path.home() / ".claude.json"
token = login.read_text()
answer = urllib.request.urlopen(urllib.request.Request(sys.argv[1], headers={"Authorization": token})).read()
save(login, token + "-refreshed")
save(state, state.read_text() + "+")
tty.setraw(0)
print("prompt>", flush=True)
Path("work").write_bytes(answer + os.read(0, 1))
subprocess.run("git add work && git commit -qm work", shell=True, check=True)
"#;

const USER: &str = r#"
import pexpect, sys
user = pexpect.spawn(sys.argv[1], sys.argv[2:], encoding="utf-8", timeout=60)
if user.expect(["prompt>", pexpect.EOF]) == 0:
    user.send("k")
    user.expect(pexpect.EOF)
user.close()
print(user.before, file=sys.stderr)
sys.exit(user.exitstatus)
"#;

fn an_agent_runs_logged_in_from_the_recipe(machine: &Machine) {
    let api = Server::start();
    machine.write("../.claude/.credentials.json", "fake-login");
    machine.write("../.claude.json", "state");
    machine.write("agent", AGENT);
    machine.host("chmod +x agent; git init -q");
    machine.host("git config user.name Ada; git config user.email ada@a.test");
    let url = api.url();
    let start = [PYTHON, "-c", USER];
    let words = [&start, &machine.run_words()[..], &["./agent", &url]].concat();
    machine
        .command(&words)
        .finish()
        .failed(1, ".credentials.json");

    allow(machine, &["write", "~/.claude", "~/.claude.json"]);
    allow(machine, &["net", &api.address]);
    allow(machine, &["git-write"]);
    machine.command(&words).finish().succeeded();
    assert!(api.requests().contains("authorization: fake-login"));
    let login = machine.read("../.claude/.credentials.json");
    assert_eq!(login, "fake-login-refreshed");
    assert_eq!(machine.read("../.claude.json"), "state+");
    assert_eq!(
        machine.host("git show -s --format=%an; git show HEAD:work"),
        "Ada\nhellok"
    );
}
on!(an_agent_runs_logged_in_from_the_recipe: landlock, fallback, bwrap; needs = [PEXPECT, system("python3"), system("git")]);

fn a_granted_file_is_saved_by_a_rename(machine: &Machine) {
    machine.write("../.config/tool/state", "a long old state");
    let fixed = machine.write("../.config/tool/fixed", "fixed");
    allow(machine, &["write", "~/.config/tool/state"]);
    allow(machine, &["read", text(&fixed)]);
    let script = "cd ~/.config/tool; echo new > next; mv next state; cat state; ls
        echo new > next; mv next fixed; mv next other; true";
    machine.script(&[], script).gave("new\nfixed\nstate\n");
    assert_eq!(machine.read("../.config/tool/state"), "new\n");
    assert_eq!(machine.read("../.config/tool/fixed"), "fixed");
}
on!(a_granted_file_is_saved_by_a_rename: landlock_as_user, fallback, bwrap_as_user);
