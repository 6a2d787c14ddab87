//! The library, used as an embedder would. Every secret is a fake one, and every
//! server is the test's own.

#[macro_use]
extern crate harness;

#[cfg(target_os = "linux")]
mod approval;
mod config;
#[cfg(target_os = "linux")]
mod cwd;
#[cfg(target_os = "linux")]
mod events;
#[cfg(target_os = "linux")]
mod host_commands;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod linux_jobs;
mod outside;
mod permissions;
mod providers;
#[cfg(feature = "python")]
mod python;
mod secret_headers;
mod sessions;
mod tools;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::ExitCode;

use sandbox::{Config, Exit, Handle, Permissions, Sandbox};

const SECRET_NAME: &str = "FAKE_TOKEN";

#[allow(unsafe_code)]
fn main() -> ExitCode {
    let state = tempfile::tempdir().unwrap();
    let git_config = state.path().join("gitconfig");
    std::fs::write(
        &git_config,
        "[core]\nsafecrlf = warn\n[user]\nname = Operator\n",
    )
    .unwrap();
    // SAFETY: there is no other thread yet.
    unsafe {
        // Locks and private homes must not land in the user's own state folder.
        std::env::set_var("XDG_DATA_HOME", state.path());
        std::env::set_var("GIT_CONFIG_GLOBAL", git_config);
        std::env::set_var(SECRET_NAME, "fake-secret");
    }
    harness::run([])
}

/// A sandbox with whatever `config` asks for.
#[track_caller]
fn open(config: Config) -> Handle {
    config.open(Permissions::all()).unwrap()
}

#[track_caller]
fn from_json(value: serde_json::Value) -> Config {
    Config::from_json(&value.to_string()).unwrap()
}

/// What a script that succeeds prints.
#[track_caller]
fn printed(sandbox: &mut dyn Sandbox, script: &str) -> String {
    let output = sandbox.exec(script).unwrap();
    assert_eq!(output.exit, Exit::Code(0), "{script}: {output:?}");
    output.stdout_text().into_owned()
}

#[track_caller]
fn assert_mentions(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{text}");
}

/// Starts a server on loopback that answers `hello`, and gives its `HOST:PORT`.
fn serve() -> String {
    serve_on("127.0.0.1")
}

fn serve_on(loopback: &str) -> String {
    let listener = TcpListener::bind((loopback, 0)).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for client in listener.incoming() {
            let mut client = client.unwrap();
            let request = BufReader::new(&client).lines().map_while(Result::ok);
            request.take_while(|line| !line.is_empty()).for_each(drop);
            let answer = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";
            // A client may leave without asking for anything.
            let _ = client.write_all(answer);
        }
    });
    address
}
