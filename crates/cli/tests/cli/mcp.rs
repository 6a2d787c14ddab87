//! `sandbox mcp`, line by line, with what no proper client would send.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::sandbox;

const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;
const METHOD_NOT_FOUND: i64 = -32601;
const INVALID_PARAMS: i64 = -32602;

pub struct Server {
    pub process: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        Self { process, replies }
    }

    pub fn initialized(mut self) -> Self {
        let client = json!({"name": "test", "version": "0"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        self.ask("initialize", hello);
        self.send(br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        self
    }

    fn send(&mut self, line: &[u8]) {
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(&[line, b"\n"].concat()).unwrap();
    }

    fn reply(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The result, which must be the next line.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": "asked", "method": method, "params": params});
        self.send(request.to_string().as_bytes());
        let reply = self.reply();
        assert!(
            reply["id"] == "asked" && reply["error"].is_null(),
            "{reply}"
        );
        reply["result"].clone()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        result["content"][0]["text"].as_str().unwrap().into()
    }

    #[track_caller]
    fn assert_error(&mut self, id: Value, code: i64, cause: &str) {
        let reply = self.reply();
        assert_eq!(reply.get("id"), Some(&id), "{reply}");
        assert_eq!(reply["error"]["code"], code, "{reply}");
        let message = reply["error"]["message"].as_str().unwrap();
        assert!(message.contains(cause), "{reply}");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its input first.
        self.process.wait().unwrap();
    }
}

#[test]
fn a_bad_line_gets_an_error_that_names_the_cause() {
    #[rustfmt::skip]
    let cases: [(&[u8], Value, i64, &str); 16] = [
        (b"hello", json!(null), PARSE_ERROR, "not valid JSON"),
        (br#"{"id":1,"method":"ping""#, json!(1), PARSE_ERROR, "not valid JSON"),
        (br#"{"method":"ping","id":12"#, json!(null), PARSE_ERROR, "not valid JSON"),
        (br#"{"params":{"id":1,"a":"\"}\ud800"},"id":"a,b"}"#, json!("a,b"), PARSE_ERROR, "lone surrogate"),
        (br#"{"id":2,"params":"\udc00"}"#, json!(2), PARSE_ERROR, "lone surrogate"),
        (br#"{"id":3,"params":"\ud800\u0041"}"#, json!(3), PARSE_ERROR, "lone surrogate"),
        (b"{\"params\":\"\xff\", \"id\" : 4 }", json!(4), PARSE_ERROR, "not valid UTF-8"),
        (b"42", json!(null), INVALID_REQUEST, "JSON object"),
        (b"[]", json!(null), INVALID_REQUEST, "batch"),
        (br#"[{"jsonrpc":"2.0","id":5,"method":"ping"}]"#, json!(5), INVALID_REQUEST, "batch"),
        (br#"{"id":6,"method":"ping"}"#, json!(6), INVALID_REQUEST, "jsonrpc"),
        (br#"{"jsonrpc":"2.0","id":7}"#, json!(7), INVALID_REQUEST, "method"),
        (br#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, json!(null), INVALID_REQUEST, "id must be"),
        (br#"{"jsonrpc":"2.0","id":8,"method":"ping","params":[]}"#, json!(8), INVALID_PARAMS, "an object"),
        (br#"{"jsonrpc":"2.0","id":9,"method":"tools/call"}"#, json!(9), INVALID_PARAMS, "`name`"),
        (br#"{"jsonrpc":"2.0","id":10,"method":"tools/call","params":{"name":"bash","arguments":"ls"}}"#,
            json!(10), INVALID_PARAMS, "arguments: invalid type"),
    ];
    let check = |server: &mut Server| {
        for (line, id, code, cause) in cases.clone() {
            server.send(line);
            server.assert_error(id, code, cause);
        }
    };
    let mut server = Server::start(sandbox().arg("mcp"));
    check(&mut server);
    let mut server = server.initialized();
    check(&mut server);

    server.send(br#"{"jsonrpc":"2.0","id":11,"method":"dance"}"#);
    server.assert_error(json!(11), METHOD_NOT_FOUND, "no method named");
    server.send(br#"{"jsonrpc":"2.0","id":12,"method":"tools/call","params":{"name":"bash","arguments":{"command":"echo \ud83d\ude00"}}}"#);
    assert_eq!(server.reply()["result"]["content"][0]["text"], "😀\n");
}

#[test]
fn notifications_and_responses_get_no_reply() {
    let mut server = Server::start(sandbox().arg("mcp"));
    server.send(br#"{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":""}}"#);
    let mut server = server.initialized();
    server.send(b" \r");
    server.send(br#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":3}"#);
    server.send(br#"{"jsonrpc":"2.0","method":"unknown"}"#);
    server.send(br#"{"jsonrpc":"2.0","id":1,"result":"\ud800"}"#);
    assert_eq!(server.call("bash", json!({"command": "echo on"})), "on\n");
}

#[test]
fn an_oversized_request_is_refused_and_a_large_one_is_not() {
    let mut server = Server::start(sandbox().arg("mcp")).initialized();
    let content = "x".repeat(40 << 20);
    let line = format!(r#"{{"method":"ping","params":{{"a":"{content}"}},"id":1}}"#);
    server.send(line.as_bytes());
    server.assert_error(json!(1), INVALID_REQUEST, "the limit is 16777216 bytes");

    let arguments = json!({"path": "a", "content": content[..16_000_000]});
    let written = server.call("write_file", arguments);
    assert_eq!(written, "Wrote 16000000 bytes to a.");
}

#[cfg(target_os = "linux")]
#[test(needs = [BWRAP, LANDLOCK, crate::full_disk::SMALL_DISK])]
fn a_full_disk_leaves_an_edited_file_whole() {
    const ON_SMALL_DISK: &str = r#"mount -t tmpfs -o size=1M none "$PWD" && cd "$PWD" &&
        exec "$0" mcp --workspace . --backend "$1""#;
    for backend in ["virtual", "bwrap", "landlock"] {
        let folder = tempfile::tempdir().unwrap();
        let state = tempfile::tempdir().unwrap();
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "bash", "-c", ON_SMALL_DISK]);
        command.args([env!("CARGO_BIN_EXE_sandbox"), backend]);
        command
            .current_dir(&folder)
            .env("XDG_DATA_HOME", state.path());
        let mut server = Server::start(&mut command).initialized();

        let fill = "echo old text > a; cat /dev/zero > ballast";
        server.call("bash", json!({"command": fill}));
        let edit = json!({"path": "a", "old_text": "old", "new_text": "x".repeat(100_000)});
        let refused = server.call("edit_file", edit.clone());
        assert!(refused.contains("No space left"), "{backend}: {refused}");
        let left = server.call("bash", json!({"command": "cat a; rm ballast; ls -A"}));
        assert_eq!(left, "old text\na\n", "{backend}");
        assert!(server.call("edit_file", edit).starts_with("Edited"));
    }
}

#[cfg(target_os = "linux")]
#[test(needs = [BWRAP, LANDLOCK])]
fn the_server_ends_its_jobs_when_the_client_leaves() {
    for backend in ["virtual", "bwrap", "landlock"] {
        let folder = tempfile::tempdir().unwrap();
        let state = tempfile::tempdir().unwrap();
        let mut command = sandbox();
        command.args(["mcp", "--workspace", ".", "--backend", backend]);
        command
            .current_dir(&folder)
            .env("XDG_DATA_HOME", state.path());
        let mut server = Server::start(&mut command).initialized();

        let name = format!("job-of-{}-{backend}", server.process.id());
        let script = format!("bash -c 'sleep 500; :' {name} &");
        let started = server.call("bash", json!({"command": script}));
        assert!(started.contains("job 1 is running"), "{backend}: {started}");
        if backend != "virtual" {
            crate::linux::machine::wait_until(|| is_running(&name));
        }
        assert!(server.process.wait().unwrap().success());
        assert!(!is_running(&name), "{backend}");
    }
}

#[cfg(target_os = "linux")]
pub fn is_running(last_argument: &str) -> bool {
    let end = format!("\0{last_argument}\0");
    std::fs::read_dir("/proc").unwrap().flatten().any(|entry| {
        let arguments = std::fs::read(entry.path().join("cmdline"));
        arguments.is_ok_and(|arguments| arguments.ends_with(end.as_bytes()))
    })
}
