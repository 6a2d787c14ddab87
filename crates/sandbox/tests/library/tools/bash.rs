//! The tool `bash`.

use std::fs;

use sandbox::tools::Tool;
use sandbox::{Access, BashTool, Config, Sandbox};
use serde_json::json;

use super::{bash, call, data, on_every_backend};
use crate::{assert_mentions, from_json, open, printed};

on_every_backend!(
    a_timeout_can_only_shorten_the_limit,
    long_output_is_kept_whole_beside_the_denials,
    output_that_cannot_be_kept_does_not_fail_the_call,
    a_missing_command_gets_advice,
);

fn a_timeout_can_only_shorten_the_limit(config: Config) {
    let mut patient = open(from_json(json!({"timeout": "10m"})).over(config.clone()));
    let arguments = json!({"command": "sleep 500", "timeout": 0.2});
    let reply = call(&mut patient, Tool::Bash, arguments).unwrap();
    assert!(reply.is_error());
    assert_eq!(reply.text, "[execution timeout]");
    assert_eq!(data(&reply)["limit"], "time");

    let mut hasty = open(from_json(json!({"timeout": 0.5})).over(config));
    let arguments = json!({"command": "sleep 500", "timeout": "1e300"});
    let reply = call(&mut hasty, Tool::Bash, arguments).unwrap();
    assert_mentions(&reply.text, "the timeout was cut to 0.5 s");
    assert_eq!(data(&reply)["timeout_cut_to"], 0.5);
    assert_eq!(data(&reply)["termination"], "timeout");
}

#[test]
fn a_bad_timeout_runs_nothing() {
    let mut sandbox = open(Config::new());
    for timeout in [json!(0), json!(-1), json!("soon"), json!("NaN"), json!([1])] {
        let arguments = json!({"command": "touch ran", "timeout": timeout});
        let error = call(&mut sandbox, Tool::Bash, arguments).unwrap_err();
        assert_mentions(error, &format!("timeout: {timeout} is not a number"));
    }
    assert_eq!(printed(&mut sandbox, "ls"), "");
}

fn long_output_is_kept_whole_beside_the_denials(config: Config) {
    let project = tempfile::tempdir().unwrap();
    fs::write(project.path().join(".env"), "KEY=fake").unwrap();
    let mut sandbox = open(config.workspace(project.path(), Access::ReadOnly));
    let reply = bash(&mut sandbox, "cat .env; seq 100000; seq 50000 >&2");
    assert!(reply.text.starts_with("1\n2\n"));
    assert_mentions(&reply.text, "[... 558895 bytes omitted ...]");
    assert_mentions(&reply.text, ".env as empty");
    assert_eq!(data(&reply)["denials"][0]["kind"], "read");

    for (index, count) in [100_000, 50_000].into_iter().enumerate() {
        let path = data(&reply)["output_files"][index]["path"]
            .as_str()
            .unwrap();
        assert_mentions(&reply.text, path);
        printed(&mut sandbox, &format!("seq {count} | cmp - {path}"));
    }
}

fn output_that_cannot_be_kept_does_not_fail_the_call(config: Config) {
    let script = format!("touch {}; seq 100000", BashTool::OUTPUT_FOLDER);
    let reply = bash(&mut open(config), &script);
    assert!(!reply.is_error());
    assert_mentions(&reply.text, "100000\n[the 588895 bytes of stdout could not");
    assert!(data(&reply)["output_files"][0]["error"].is_string());
}

#[test]
fn less_is_shown_where_results_may_keep_less() {
    let mut terse = open(from_json(json!({"max-captured-output": 4})));
    let reply = bash(&mut terse, "seq 9");
    assert_eq!(
        data(&reply)["stdout"],
        "1\n\n[... 14 bytes omitted ...]\n9\n"
    );
    assert_eq!(data(&reply)["stdout_truncated"], true);
    assert_mentions(Tool::Bash.description(&terse), "the last 2 bytes");
}

#[test]
fn kept_output_stays_within_a_share_of_the_memory() {
    let mut sandbox = open(from_json(json!({"max-memory": "8M"})));
    for _ in 0..40 {
        let reply = bash(&mut sandbox, "seq 100000");
        assert_mentions(reply.text, "the first 262144 of 588895 bytes");
    }
    let kept = printed(&mut sandbox, &format!("ls {}", BashTool::OUTPUT_FOLDER));
    assert_eq!(kept, "39.stdout\n40.stdout\n");
}

#[test]
fn kept_output_is_not_saved_unless_it_is_moved() {
    let mut sandbox = open(Config::new());
    bash(&mut sandbox, "seq 100000");
    assert!(sandbox.snapshot().unwrap().len() < 100_000);

    let script = format!("cd {}; ln 1.stdout mine", BashTool::OUTPUT_FOLDER);
    printed(&mut sandbox, &script);
    let mut later = open(Config::new());
    later.restore(&sandbox.snapshot().unwrap()).unwrap();
    assert_eq!(printed(&mut later, "wc -l *"), "100000 mine\n");
}

fn a_missing_command_gets_advice(config: Config) {
    let reply = bash(&mut open(config), "applypatch; no-such-program");
    assert_mentions(&reply.text, "[applypatch was not found: ");
    let missing = &data(&reply)["commands_not_found"][1];
    assert_eq!(missing["name"], "no-such-program");
    assert_mentions(&reply.text, missing["advice"].as_str().unwrap());
}

#[cfg(target_os = "linux")]
#[test(needs = [LANDLOCK, system("perl"), system("python3")])]
fn the_advice_names_a_host_command_only_if_it_could_be_added() {
    let project = tempfile::tempdir().unwrap();
    let script = "perl -le 'print 42'";
    let reply = bash(&mut open(Config::new()), script);
    assert_mentions(&reply.text, "use sed -E or awk; the host has it");
    let remedy = &data(&reply)["commands_not_found"][0]["remedy"];
    let granted = from_json(json!({remedy["key"].as_str().unwrap(): [remedy["value"]]}));
    let granted = granted.host_command("python3");
    let mut sandbox = open(granted.workspace(project.path(), Access::ReadOnly));
    assert_eq!(bash(&mut sandbox, script).text, "42\n");
    assert_mentions(bash(&mut sandbox, "python").text, "use python3");

    let prompt = BashTool::system_prompt(&sandbox);
    assert_mentions(
        &prompt,
        "this machine's perl, python3, and programs in the project",
    );
    assert!(!prompt.contains("No other program"));

    let mut tenants = Config::new().open(sandbox::Permissions::new()).unwrap();
    assert!(!bash(&mut tenants, script).text.contains("the host has it"));
}
