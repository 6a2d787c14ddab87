//! The virtual shell and its host commands, as one machine.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use harness::needs::{LANDLOCK, Need, OVERLAYS, program};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::linux::server::Server as HostServer;
use crate::mcp::Server;
use crate::session::{in_session, with_project};
use crate::{Finished, sandbox};

const HOST_PYTHON: Need = Need::All(&[LANDLOCK, OVERLAYS, program("python3")]);
const WITH_PYTHON: &[&str] = &["--host-command", "python3"];

/// Serves the working folder on a free port, and waits until `$port` names that.
const START_SERVER: &str = r#"
    rm -f /tmp/port
    python3 -c '
import http.server, os
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
open("/tmp/port.new", "w").write(str(server.server_port))
os.rename("/tmp/port.new", "/tmp/port")
server.serve_forever()' 2> /dev/null &
    server=$!
    until [[ -e /tmp/port ]]; do sleep 0.02; done
    port=$(< /tmp/port)
"#;

/// A folder with a project in an overlay, and a session.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(with_project())
    }

    fn write(&self, path: &str, content: &str) {
        let path = self.0.path().join("project").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn run(&self, options: &[&str], script: &str) -> Finished {
        let start = ["run", "--workspace", "project:overlay", "--timeout", "5m"];
        in_session(self.0.path(), &[&start, options, &["-c", script]].concat())
    }

    fn python(&self, script: &str) -> Finished {
        self.run(WITH_PYTHON, script)
    }

    fn changes(&self, action: &str) -> String {
        in_session(self.0.path(), &["changes", action]).printed()
    }

    fn connect(&self, options: &[&str]) -> Agent {
        let mut command = sandbox();
        command.current_dir(self.0.path());
        command.env("XDG_DATA_HOME", self.0.path().join("data"));
        command.args([
            "mcp",
            "--workspace",
            "project:overlay",
            "--session",
            "session",
        ]);
        Agent(Server::start(command.args(WITH_PYTHON).args(options)).initialized())
    }
}

struct Agent(Server);

impl Agent {
    fn bash(&mut self, script: &str) -> Value {
        let call = json!({"name": "bash", "arguments": {"command": script}});
        self.0.ask("tools/call", call)["structuredContent"].clone()
    }

    #[track_caller]
    fn printed(&mut self, script: &str) -> String {
        let result = self.bash(script);
        assert_eq!(result["exit_code"], 0, "{result}");
        result["stdout"].as_str().unwrap().into()
    }
}

#[test(needs = [HOST_PYTHON])]
fn there_is_one_tmp_with_no_guards_and_it_lasts_with_the_session() {
    let project = Project::new();
    let in_memory = "mkdir -p /tmp/old/closed; echo kept > /tmp/old/file; ln -s file /tmp/old/link
        chmod 640 /tmp/old/file; touch -d 2001-02-03 /tmp/old/file; chmod 0 /tmp/old/closed";
    project.run(&[], in_memory).printed();

    let shared = r#"cd /tmp; echo KEY=virtual > .env; mkdir -p r/.git/hooks; echo hook > r/.git/hooks/pre-commit
        python3 -c 'print(open("old/link").read(), open(".env").read(), sep="", end="")
open("made", "w").write("real\n")'
        cat made; stat -c %a old/file old/closed; date -r old/file +%F; rm old/link; chmod 700 old/closed"#;
    assert_eq!(
        project.python(shared).printed(),
        "kept\nKEY=virtual\nreal\n640\n0\n2001-02-03\n"
    );
    let later = project.run(&[], "cat made .env r/.git/hooks/pre-commit; ls old");
    assert_eq!(later.printed(), "real\nKEY=virtual\nhook\nclosed\nfile\n");
    assert_eq!(project.changes("list"), "");
}

#[test(needs = [HOST_PYTHON])]
fn a_session_within_the_overlay_has_one_tmp_too() {
    let project = Project::new();
    let run = |workspace: &str, options: &[&str], script: &str| {
        let mut command = sandbox();
        command.current_dir(project.0.path());
        command.env("XDG_DATA_HOME", project.0.path().join("data"));
        command.args([
            "run",
            "--workspace",
            workspace,
            "--session",
            "project/.session",
        ]);
        Finished::of(command.args(options).args(["-c", script])).printed()
    };
    let append = r#"python3 -c 'open("/tmp/a", "a").write("real\n")'; cat /tmp/a"#;
    assert_eq!(run("project:rw", WITH_PYTHON, append), "real\n");
    assert_eq!(run("project:overlay", WITH_PYTHON, append), "real\nreal\n");
    assert_eq!(run("project:rw", &[], "cat /tmp/a"), "real\nreal\n");
}

#[test(needs = [HOST_PYTHON])]
fn a_link_in_tmp_leads_nowhere_on_the_host() {
    let project = Project::new();
    let outside = project.0.path().join("outside");
    fs::write(&outside, "private").unwrap();
    let outside = outside.display();
    let plant = format!(
        r#"python3 -c 'import os; os.symlink("{outside}", "/tmp/link")'
        cat /tmp/link; echo changed > /tmp/link; chmod 0 /tmp"#
    );
    assert_eq!(project.python(&plant).stdout, "");
    let on_host = project.0.path().join("session/tmp/link");
    assert_eq!(project.python("python3 -c 'print(1)'").printed(), "1\n");
    assert_eq!(fs::read_to_string(on_host).unwrap(), "private");
}

#[test(needs = [HOST_PYTHON])]
fn the_disk_limit_counts_tmp_and_the_copies_of_a_mounted_overlay() {
    let project = Project::new();
    project.write("large", &"x".repeat(3 << 20));
    let limited = [WITH_PYTHON, &["--max-disk", "1M"]].concat();
    for script in ["head -c 3M /dev/zero > /tmp/large", "echo more >> large"] {
        assert_eq!(project.run(&limited, script).status, 137, "{script}");
        project.python(script).printed();
    }
    project.write("replaced", &"x".repeat(3 << 20));
    let replaced = project.run(&limited, "echo small > replaced; cat replaced");
    assert_eq!(replaced.printed(), "small\n");
}

#[test(needs = [HOST_PYTHON])]
fn a_pipeline_of_host_commands_shares_the_overlay() {
    let script = r#"for round in 1 2 3 4 5; do
            python3 -c 'open("file", "a").write("real ")' | python3 -c 'import sys; sys.stdin.read()'
            echo virtual >> file
        done; cat file"#;
    let expected = format!("old\n{}", "real virtual\n".repeat(5));
    assert_eq!(Project::new().python(script).printed(), expected);
}

#[test(needs = [HOST_PYTHON])]
fn a_mounted_overlay_behaves_as_a_merged_one() {
    let script = "cat .env; echo new > .env; rm .env; ln .env copy
        echo own > sub/.env.local; cat sub/.env.local
        mv sub moved; mkdir sub; ls -A sub moved; rm -r gone; mkdir gone; ls -A gone
        sed -i s/old/edited/ file; chmod +x file; ln -s file link; cat link
        mkdir -p .git/hooks; echo hook > .git/hooks/pre-commit";
    let outcomes = [&[], WITH_PYTHON].map(|options| {
        let project = Project::new();
        project.write(".env", "KEY=secret\n");
        project.write("sub/inner", "");
        project.write("gone/inner", "");
        let finished = project.run(options, script);
        let on_host = fs::read_to_string(project.0.path().join("project/file"));
        assert_eq!(on_host.unwrap(), "old\n");
        let granted = [options, &["--allow-read", "project/.env"]].concat();
        assert_eq!(project.run(&granted, "cat .env").printed(), "KEY=secret\n");
        (finished.stdout, project.changes("list"))
    });
    assert_eq!(
        outcomes[0].0,
        "own\nmoved:\n.env.local\ninner\n\nsub:\nedited\n"
    );
    assert_eq!(outcomes[0], outcomes[1]);
}

#[test(needs = [HOST_PYTHON])]
fn a_server_sees_every_edit_whoever_makes_it() {
    let project = Project::new();
    let mut agent = project.connect(&["--timeout", "5m"]);
    agent.printed(START_SERVER);
    let fetch = "curl -fsS localhost:$port/file";
    assert_eq!(agent.printed(fetch), "old\n");
    agent.printed("sed -i s/old/shell/ file");
    assert_eq!(agent.printed(fetch), "shell\n");
    agent
        .0
        .call("write_file", json!({"path": "file", "content": "tool\n"}));
    assert_eq!(agent.printed(fetch), "tool\n");

    // This one has no host commands, and must still not write beneath the mount.
    let replace = "rm file; echo beside > file";
    project.run(&[], replace).printed();
    assert_eq!(agent.printed(fetch), "beside\n");
    project.changes("apply");
    assert_eq!(agent.printed("wget -qO- 127.0.0.1:$port/file"), "beside\n");
    let ended = agent.printed(&format!(
        "kill $server; wait $server; echo $?; {fetch}; echo $?"
    ));
    assert_eq!(ended, "143\n7\n");
}

#[test(needs = [HOST_PYTHON])]
fn the_virtual_git_lifts_no_guard_of_a_running_program() {
    let script = format!(
        "{START_SERVER} git config core.abbrev 9
        curl -fsS localhost:$port/.git/config | grep url; kill $server; wait; git config core.abbrev"
    );
    for workspace in ["project:overlay", "project:rw"] {
        let project = Project::new();
        let run = |options: &[&str], script: &str| {
            let words = [&["run", "--workspace", workspace], options, &["-c", script]].concat();
            in_session(project.0.path(), &words).printed()
        };
        project.write(".git/HEAD", "ref: refs/heads/main\n");
        project.write(".git/objects/info/packs", "");
        project.write(".git/refs/heads/.keep", "");
        project.write(
            ".git/config",
            "[remote \"o\"]\n\turl = https://u:fake@x.test/r\n",
        );
        assert_eq!(run(WITH_PYTHON, &script), "\turl = https://x.test/r\n9\n");
        let granted = run(&["--allow-read", "project/.git/config"], "cat .git/config");
        assert!(granted.contains("u:fake@"), "{granted}");
    }
}

#[test(needs = [HOST_PYTHON])]
fn a_server_outlasts_the_time_limit() {
    let project = Project::new();
    let mut agent = project.connect(&["--timeout", "10s"]);
    agent.printed(START_SERVER);
    assert_eq!(agent.bash("sleep 600")["termination"], "timeout");
    assert_eq!(agent.printed("curl -fsS localhost:$port/file"), "old\n");
}

#[test(needs = [HOST_PYTHON])]
fn a_daemon_becomes_a_job_only_where_jobs_may_be_left() {
    let daemon = r#"python3 -c '
import os, time
if os.fork() == 0:
    os.setsid()
    while not os.path.exists("/tmp/go"): time.sleep(0.02)
    open("/tmp/done", "w")
'"#;
    let project = Project::new();
    let ended = project.python(&format!("{daemon}; touch /tmp/go; sleep 0.5; ls /tmp/done"));
    assert_eq!(ended.status, 2, "{ended:?}");

    let mut agent = project.connect(&["--timeout", "5m"]);
    agent.printed(&format!("rm /tmp/go; {daemon}"));
    assert!(agent.0.call("jobs", json!({})).contains("python3 -c"));
    agent.printed("touch /tmp/go; until [[ -e /tmp/done ]]; do sleep 0.02; done");
}

#[test(needs = [HOST_PYTHON])]
fn curl_reaches_the_hosts_own_server_only_by_a_grant() {
    let project = Project::new();
    let server = HostServer::start();
    let script = format!(
        "{START_SERVER} curl -s {}; echo \" $?\"; kill $server",
        server.url()
    );
    let refused = project.python(&script);
    assert_eq!(refused.stdout, " 7\n");
    assert!(refused.stderr.contains(&server.address), "{refused:?}");
    assert!(refused.stderr.contains("--allow-net-out"), "{refused:?}");
    let granted = project.run(&[WITH_PYTHON, &[&server.grant()]].concat(), &script);
    assert_eq!(granted.printed(), "hello 0\n");

    // No grant would help here.
    let script = format!("{START_SERVER} kill $server; wait; curl localhost:$port");
    let closed = project.python(&script);
    assert_eq!(closed.status, 7);
    assert!(!closed.stderr.contains("sandbox:"), "{closed:?}");
}

#[test(needs = [HOST_PYTHON])]
fn an_activated_virtualenv_is_used_until_it_is_deactivated() {
    let script = r#"python3 -m venv --without-pip .venv
        inside='import sys; print(sys.prefix != sys.base_prefix)'
        printf '#!%s\n%s\n' "$PWD/.venv/bin/python" "$inside" > .venv/bin/tool; chmod +x .venv/bin/tool
        .venv/bin/python -c "$inside"; .venv/bin/tool
        source .venv/bin/activate
        python -c "$inside"; python3 -c "$inside"; tool
        python -c 'import subprocess; subprocess.run("tool")'
        env python -c "$inside"; timeout 600 python -c "$inside"; echo "$inside" | xargs -d '\n' python -c
        find .venv/bin -name python -exec {} -c "$inside" \;
        for found in "$(command -v python)" "$(type -p python)" "$(which python)"; do
            [[ $found == "$PWD/.venv/bin/python" && -x $found && -f $found ]] && echo found
        done
        /usr/bin/python3 -c "$inside"
        deactivate; python3 -c "$inside"; command -v python tool || echo gone"#;
    let expected = [
        "True\n".repeat(10),
        "found\n".repeat(3),
        "False\n".repeat(2),
    ];
    assert_eq!(
        Project::new().python(script).printed(),
        expected.concat() + "gone\n"
    );
}

#[test(needs = [LANDLOCK, OVERLAYS, program("cc")])]
fn a_program_in_the_workspace_or_tmp_runs_only_with_host_commands() {
    let project = Project::new();
    let with_cc = ["--host-command", "cc"];
    let build = "echo 'int main() { return 3; }' > m.c; cc m.c -o m; cp m /tmp/m; cp m ~/m
        printf '#!/usr/bin/env -S cc --version\n' > script; chmod +x script";
    project.run(&with_cc, build).printed();
    let start = "for file in ./m /tmp/m ~/m; do $file; echo $?; done";
    assert_eq!(project.run(&with_cc, start).stdout, "3\n3\n126\n");
    assert_eq!(project.run(&[], start).stdout, "126\n126\n126\n");

    let with_other = ["--host-command", "sleep"];
    assert_eq!(project.run(&with_other, "./script").status, 0);
    assert_eq!(project.run(&with_other, "cc --version").status, 127);
    assert_eq!(project.run(&[], "./script").status, 127);
}

#[test(needs = [HOST_PYTHON])]
fn a_link_tells_nothing_of_programs_that_the_sandbox_does_not_show() {
    let project = Project::new();
    let hidden = project.0.path().join("hidden");
    fs::write(&hidden, "#!/bin/sh\n").unwrap();
    fs::set_permissions(&hidden, fs::Permissions::from_mode(0o755)).unwrap();
    symlink(&hidden, project.0.path().join("project/link")).unwrap();
    assert_eq!(project.python("test -e link").status, 1);
    let granted = [WITH_PYTHON, &["--allow-read", "hidden"]].concat();
    assert_eq!(project.run(&granted, "test -x link && ./link").status, 0);
}

#[test(needs = [HOST_PYTHON])]
fn a_star_stands_for_what_the_virtual_shell_lacks() {
    let project = Project::new();
    let script = "python3 -c 'print(1)'; command -v python3; ls /usr/bin | grep -x python3
        echo virtual > ~/own; cat ~/own; no-such-program; echo $?";
    assert_eq!(
        project.run(&["--host-command", "*"], script).stdout,
        "1\n/usr/bin/python3\npython3\nvirtual\n127\n"
    );
}

#[test(needs = [HOST_PYTHON])]
fn bytes_that_are_not_utf_8_and_the_umask_pass() {
    let script = r#"mkdir $'\xfd'; cd $'\xfd'; umask 027; unset GONE
        X=$'\xff' python3 -c '
import os, sys
print(os.environb[b"X"], os.fsencode(sys.argv[1]), os.getcwdb()[-1:], oct(os.umask(0)))
print(os.getenv("KEPT"), os.getenv("GONE"))' $'\xfe'"#;
    let options = [WITH_PYTHON, &["--env", "KEPT=1", "--env", "GONE=1"]].concat();
    assert_eq!(
        Project::new().run(&options, script).printed(),
        "b'\\xff' b'\\xfe' b'\\xfd' 0o27\n1 None\n"
    );
}

#[test(needs = [HOST_PYTHON])]
fn a_host_command_takes_only_the_input_that_it_reads() {
    let script = r#"printf 'a\nb\nc\n' | while read -r line; do python3 -c "print('$line')"; done
        seq 200000 > lines; cp lines ~/lines; whole=$(md5sum < lines)
        take() { python3 -c "
import os, sys
left = $1
while left and (piece := os.read(0, left)):
    sys.stdout.buffer.write(piece)
    left -= len(piece)"; }
        parts() { take 0; take 7; read -r line; echo "$line"; take 300001; cat; }
        for sum in "$(parts < lines | md5sum)" "$(parts < ~/lines | md5sum)" "$(cat lines | parts | md5sum)" \
            "$(parts <<< "$(< lines)" | md5sum)" "$(cat lines | take 9999999 | md5sum)"; do
            [[ $sum == "$whole" ]] && echo whole
        done"#;
    let expected = format!("a\nb\nc\n{}", "whole\n".repeat(5));
    assert_eq!(Project::new().python(script).printed(), expected);
}

#[test(needs = [HOST_PYTHON])]
fn the_callers_own_input_is_left_alone_too() {
    let project = Project::new();
    let mut command = sandbox();
    command.current_dir(project.0.path());
    command.env("XDG_DATA_HOME", project.0.path().join("data"));
    command
        .args(["run", "--workspace", "project"])
        .args(WITH_PYTHON);
    let script = r#"while read -r line; do python3 -c "print('$line')"; done"#;
    let finished = Finished::with_input(command.args(["-c", script]), b"a\nb\n");
    assert_eq!(finished.printed(), "a\nb\n");
}

#[test(needs = [HOST_PYTHON])]
fn joined_streams_keep_their_order() {
    let script = "python3 -c '
import os
for number in range(2000): os.write(1 + number % 2, b\"%d\\n\" % number)' 2>&1 | cmp - <(seq 0 1999)";
    Project::new().python(script).printed();
}

#[test(needs = [HOST_PYTHON])]
fn signals_reach_the_real_program() {
    let script = r#"cat > waiter.py <<'END'
import signal, sys, time
def clean_up(number, _):
    print("got", number)
    sys.exit(5)
if len(sys.argv) > 1:
    signal.signal(int(sys.argv[1]), clean_up)
open("/tmp/up", "w")
time.sleep(600)
END
        stop() { until [[ -e /tmp/up ]]; do sleep 0.02; done; rm /tmp/up; kill -$1 $!; wait $!; echo $?; }
        for signal in 1 10 15; do python3 waiter.py $signal & stop $signal; done
        python3 waiter.py & stop TERM
        python3 waiter.py 15 & stop KILL
        (cd .; python3 waiter.py 15; echo never) & stop TERM
        (until [[ -e /tmp/up ]]; do sleep 0.02; done; pkill -INT -f '^python3 waiter') &
        python3 waiter.py 2; echo $?"#;
    assert_eq!(
        Project::new().python(script).printed(),
        "got 1\n5\ngot 10\n5\ngot 15\n5\n143\n137\ngot 15\n143\ngot 2\n5\n"
    );
}

#[test(needs = [HOST_PYTHON])]
fn output_that_cannot_be_written_fails_the_command() {
    let script = r#"python3 -c 'import os; os.write(1, b"1")' 2> /tmp/error > /dev/full; echo $?; cat /tmp/error
        python3 -c 'print(1)' > /dev/null; echo $?
        python3 -c 'import os; [os.write(2, b"x" * 99999) for _ in range(9)]' 2>&-; echo $?"#;
    assert_eq!(
        Project::new().python(script).printed(),
        "1\npython3: write error: No space left on device\n0\n0\n"
    );
}

#[test(needs = [HOST_PYTHON])]
fn a_host_command_opens_process_substitutions() {
    let script = r#"python3 <(echo 'print("script")')
        python3 -c '
import sys
for arg in sys.argv[1:]:
    path = arg.split("=")[-1]
    open(path).close()
    print(len(open(path).read()), len(open(path).read()))' <(seq 100000) --file=<(python3 -c 'print(1)') <(:)
        python3 -c 'print("unread")' <(yes)
        python3 -c 'import sys; open(sys.argv[1], "w").write("x" * 300000)' >(wc -c) | cat
        python3 -c 'import time; open("/tmp/up", "w"); time.sleep(600)' <(yes) &
        until [[ -e /tmp/up ]]; do sleep 0.02; done
        find /tmp -type p | wc -l; kill -KILL $!; wait $!; find /tmp -type p | wc -l"#;
    assert_eq!(
        Project::new().python(script).printed(),
        "script\n588895 0\n2 0\n0 0\nunread\n300000\n1\n0\n"
    );
}

#[test(needs = [HOST_PYTHON, program("setsid")])]
fn a_server_behind_setsid_keeps_its_log_and_its_id() {
    let project = Project::new();
    let mut agent = project.connect(&["--host-command", "setsid", "--timeout", "2m"]);
    let script = r#"setsid python3 -uc 'import time; time.sleep(0.5); print("up"); time.sleep(600)' > log &
        until [[ -s log ]]; do sleep 0.02; done; cat log; kill $!; wait $!; echo $?"#;
    assert_eq!(agent.printed(script), "up\n143\n");
}

#[test(needs = [HOST_PYTHON, program("pkill")])]
fn pkill_finds_what_a_host_command_has_started() {
    let project = Project::new();
    project.write(
        "parent.py",
        "import subprocess\n\
         child = subprocess.Popen(['sleep', '601'])\n\
         open('/tmp/up', 'w')\n\
         print(child.wait())",
    );
    let script = r#"python3 parent.py & until [[ -e /tmp/up ]]; do sleep 0.02; done
        pkill -P 1 -f '^sleep 601'; echo $?; pkill -f '^sleep 602'; echo $?
        pkill -KILL -f '^sleep 601' && wait"#;
    let finished = project.run(&["--host-command", "*"], script);
    assert_eq!(finished.printed(), "1\n1\n-9\n");
}

#[test(needs = [HOST_PYTHON, program("pgrep")])]
fn kill_takes_the_id_from_a_real_programs_pid_file() {
    let project = Project::new();
    project.write(
        "parent.py",
        "import subprocess\n\
         child = subprocess.Popen(['sleep', '603'])\n\
         print(child.pid, file=open('/tmp/pid', 'w'), flush=True)\n\
         print(child.wait())",
    );
    let script = r#"python3 parent.py & until [[ -s /tmp/pid ]]; do sleep 0.02; done
        cd ~; pid=$(< /tmp/pid); [[ $(pgrep -f '^sleep 603') == "$pid" ]] && kill -0 $pid && echo found
        kill -USR1 $pid && wait; kill -0 $pid 2> /dev/null; echo $?"#;
    let finished = project.run(&["--host-command", "*"], script);
    assert_eq!(finished.printed(), "found\n-10\n1\n");
}

#[test(needs = [HOST_PYTHON])]
fn a_working_folder_that_is_gone_is_named_as_the_cause() {
    let script = "mkdir /tmp/gone; cd /tmp/gone; rmdir /tmp/gone; python3 -V 2>&1; echo $?";
    assert_eq!(
        Project::new().python(script).printed(),
        "python3: cannot enter the working folder /tmp/gone\n1\n"
    );
}
