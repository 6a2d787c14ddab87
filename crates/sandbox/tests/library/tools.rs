//! The model's tools.

use sandbox::tools::{Reply, Tool};
use sandbox::{CancelHandle, Config, Handle};
use serde_json::{Value, json};

use crate::{assert_mentions, from_json, open, serve};

fn call(sandbox: &mut Handle, tool: Tool, arguments: Value) -> sandbox::Result<Reply> {
    let arguments = serde_json::from_value(arguments).unwrap();
    tool.call(sandbox, arguments, &CancelHandle::new())
}

fn bash(sandbox: &mut Handle, command: &str) -> Reply {
    call(sandbox, Tool::Bash, json!({"command": command})).unwrap()
}

#[test]
fn the_result_has_the_fields_of_its_schema() {
    let mut sandbox = open(from_json(json!({"max-commands": 1})));
    let reply = bash(&mut sandbox, r"printf '\xff'; :");
    assert!(reply.is_error());

    let schema: Value = serde_json::from_str(Tool::Bash.output_schema().unwrap()).unwrap();
    let keys =
        |object: &Value| -> Vec<String> { object.as_object().unwrap().keys().cloned().collect() };
    assert_eq!(keys(&json!(reply.output)), keys(&schema["properties"]));
}

#[test]
fn a_denial_is_in_the_text_and_in_the_data() {
    let server = serve();
    let script = format!("curl -s {server}");
    let reply = bash(&mut open(Config::new()), &script);
    assert_mentions(
        &reply.text,
        &format!("blocked a connection to {server}; only the user can"),
    );

    // The remedy is the very setting that lets the script through.
    let remedy = &json!(reply.output)["denials"][0]["remedy"];
    let granted = from_json(json!({remedy["key"].as_str().unwrap(): [remedy["value"]]}));
    assert_eq!(bash(&mut open(granted), &script).text, "hello");
}

#[test]
fn long_output_keeps_both_ends_within_the_configs_limit() {
    let reply = bash(&mut open(Config::new()), "seq 100000");
    assert!(reply.text.starts_with("1\n2\n") && reply.text.ends_with("99999\n100000\n"));
    assert_mentions(
        &reply.text,
        &format!("[... {} bytes omitted ...]", 588_895 - 30_000),
    );

    let mut terse = open(from_json(json!({"max-captured-output": 4})));
    let reply = bash(&mut terse, "seq 9");
    assert_eq!(reply.text, "1\n\n[... 14 bytes omitted ...]\n9\n");
    assert!(reply.output.unwrap().stdout_truncated);
    assert_mentions(Tool::Bash.description(&terse), "the last 2 bytes");
}

#[test]
fn every_tool_takes_what_its_schema_requires_and_nothing_else() {
    let project = tempfile::tempdir().unwrap();
    let config = Config::new().workspace(project.path(), sandbox::Access::Overlay);
    let mut sandbox = open(config.file("word", ""));
    for &tool in Tool::ALL {
        let schema: Value = serde_json::from_str(tool.input_schema()).unwrap();
        let mut arguments = json!({});
        for name in schema["required"].as_array().unwrap() {
            arguments[name.as_str().unwrap()] = json!("word");
        }
        call(&mut sandbox, tool, arguments.clone()).unwrap();

        arguments["allow-env"] = json!(true);
        assert_mentions(
            call(&mut sandbox, tool, arguments).unwrap_err(),
            "unknown field",
        );
    }
}
