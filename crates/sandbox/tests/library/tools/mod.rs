//! The model's tools.

mod bash;
mod files;
mod jobs;

use sandbox::tools::{Reply, Tool};
use sandbox::{CancelHandle, Config, Handle};
use serde_json::{Value, json};

use crate::{assert_mentions, from_json, open, serve};

/// Makes a test on each backend out of a function that takes a `Config` for it.
macro_rules! on_every_backend {
    ($($name:ident),* $(,)?) => {
        mod virtual_shell {
            $(#[test]
            fn $name() { super::$name(sandbox::Config::new()) })*
        }
        #[cfg(target_os = "linux")]
        mod bwrap {
            $(#[test(needs = [BWRAP])]
            fn $name() { super::$name(sandbox::Config::new().backend(sandbox::Backend::Bwrap)) })*
        }
        #[cfg(target_os = "linux")]
        mod landlock {
            $(#[test(needs = [LANDLOCK])]
            fn $name() { super::$name(sandbox::Config::new().backend(sandbox::Backend::Landlock)) })*
        }
    };
}
use on_every_backend;

/// Calls a tool, and checks its data against its schema.
fn call(sandbox: &mut Handle, tool: Tool, arguments: Value) -> sandbox::Result<Reply> {
    let arguments = serde_json::from_value(arguments).unwrap();
    let reply = tool.call(sandbox, arguments, &CancelHandle::new())?;
    assert_eq!(reply.data.is_some(), tool.output_schema().is_some());
    if let (Some(data), Some(schema)) = (&reply.data, tool.output_schema()) {
        let schema: Value = serde_json::from_str(schema).unwrap();
        for name in data.as_object().unwrap().keys() {
            assert!(schema["properties"].get(name).is_some(), "{name}");
        }
        for name in schema["required"].as_array().unwrap() {
            assert!(data.get(name.as_str().unwrap()).is_some(), "{name}");
        }
    }
    Ok(reply)
}

#[track_caller]
fn bash(sandbox: &mut Handle, command: &str) -> Reply {
    call(sandbox, Tool::Bash, json!({"command": command})).unwrap()
}

fn data(reply: &Reply) -> &Value {
    reply.data.as_ref().unwrap()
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
    let remedy = &data(&reply)["denials"][0]["remedy"];
    let granted = from_json(json!({remedy["key"].as_str().unwrap(): [remedy["value"]]}));
    assert_eq!(bash(&mut open(granted), &script).text, "hello");
}

#[test]
fn every_tool_takes_what_its_schema_requires_and_nothing_else() {
    let project = tempfile::tempdir().unwrap();
    let config = Config::new().workspace(project.path(), sandbox::Access::Overlay);
    for &tool in Tool::ALL {
        let mut sandbox = open(config.clone().file("path", "old_text"));
        let schema: Value = serde_json::from_str(tool.input_schema()).unwrap();
        let mut arguments = json!({});
        for name in schema["required"].as_array().unwrap() {
            arguments[name.as_str().unwrap()] = name.clone();
        }
        call(&mut sandbox, tool, arguments.clone()).unwrap();

        arguments["allow-env"] = json!(true);
        assert_mentions(
            call(&mut sandbox, tool, arguments).unwrap_err(),
            "unknown field",
        );
    }
}
