//! The tool `jobs`, and what `bash` says of jobs.

use sandbox::tools::{Reply, Tool};
use sandbox::{Config, Handle, Sandbox};
use serde_json::{Value, json};

use super::{bash, call, data, on_every_backend};
use crate::{assert_mentions, open};

on_every_backend!(
    a_job_is_announced_listed_and_stopped,
    an_end_is_told_once_and_output_is_read_once,
    dropped_output_is_counted,
);

/// A job prints only once its call has returned, if it starts with this.
const WAIT: &str = "until [ -e /tmp/go ]; do sleep 0.05; done";

fn jobs(sandbox: &mut Handle, arguments: Value) -> Reply {
    call(sandbox, Tool::Jobs, arguments).unwrap()
}

fn a_job_is_announced_listed_and_stopped(config: Config) {
    let mut sandbox = open(config);
    assert_mentions(jobs(&mut sandbox, json!({})).text, "There are no jobs");
    let started = bash(&mut sandbox, "sleep 500 & echo $!");
    let pid = data(&started)["stdout"].as_str().unwrap().trim();
    let note = format!("[job 1 is running (pid {pid}); the tool jobs reads");
    assert_mentions(&started.text, &note);
    assert_eq!(data(&started)["jobs"][0]["pids"][0].to_string(), pid);
    assert_eq!(bash(&mut sandbox, &format!("kill -0 {pid}")).text, "");

    bash(&mut sandbox, "sleep 501 &");
    assert_mentions(jobs(&mut sandbox, json!({})).text, "): sleep 501 &]");
    for unclear in [json!({"action": "stop"}), json!({"id": 7})] {
        let error = call(&mut sandbox, Tool::Jobs, unclear).unwrap_err();
        assert_mentions(error, "the ids are 1, 2");
    }

    let stopped = jobs(&mut sandbox, json!({"action": "kill", "job_id": "1"}));
    assert_mentions(stopped.text, "job 1 was stopped");
    let listed = jobs(&mut sandbox, json!({"action": "list"}));
    assert_eq!(data(&listed)["jobs"][0]["termination"], "cancelled");
    assert_eq!(data(&listed)["jobs"][1]["running"], true);
    let probe = bash(&mut sandbox, &format!("kill -0 {pid} 2> /dev/null"));
    assert_eq!(probe.text, "[exit status 1]");
}

fn an_end_is_told_once_and_output_is_read_once(config: Config) {
    let mut sandbox = open(config);
    bash(&mut sandbox, &format!("({WAIT}; echo out; echo err >&2) &"));
    sandbox.files().write(b"/tmp/go", b"").unwrap();
    sandbox.jobs()[0].wait().unwrap();

    let told = bash(&mut sandbox, ":");
    assert_mentions(&told.text, "job 1 has ended");
    assert_mentions(&told.text, "8 bytes of new output");
    assert_eq!(data(&told)["jobs"][0]["running"], false);
    assert_eq!(bash(&mut sandbox, ":").text, "");

    let read = jobs(&mut sandbox, json!({"id": 1}));
    assert!(read.text.ends_with("]\nout\n[stderr]\nerr\n"), "{read:?}");
    assert_eq!(data(&read)["jobs"][0]["stdout"], "out\n");
    assert_mentions(jobs(&mut sandbox, json!({"id": 1})).text, "[no new output]");
}

fn dropped_output_is_counted(config: Config) {
    let mut sandbox = open(config);
    bash(&mut sandbox, &format!("({WAIT}; seq 300000) &"));
    sandbox.files().write(b"/tmp/go", b"").unwrap();
    let read = jobs(&mut sandbox, json!({"action": "read", "wait": 500}));
    let job = &data(&read)["jobs"][0];
    let dropped = 1_988_895 - (1 << 20);
    assert_eq!(job["stdout_dropped"], dropped);
    assert_mentions(&read.text, &format!("[{dropped} earlier bytes of stdout"));
    assert_mentions(&read.text, "\n300000\n[all 1048576 bytes of stdout are in");
    assert!(read.text.len() < 31_000);
}
