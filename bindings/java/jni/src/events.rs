//! Events and questions about hosts, on their way to Java's `Callbacks`.

use std::time::UNIX_EPOCH;

use sandbox::{Action, Event, Exit};
use serde_json::json;

use crate::bridge::Peer;
use crate::exec::{denial_fields, exit_fields};
use crate::fields::{Reply, field};

/// Java only queues the event, so a listener cannot hold this thread up.
pub(crate) fn tell(callbacks: &Peer, event: &Event) {
    let json = json!(event);
    let time = event.time.duration_since(UNIX_EPOCH).unwrap_or_default();
    let mut fields = vec![
        field("event"),
        field(json["event"].as_str().unwrap_or_default()),
        field(time.as_secs()),
        field(time.subsec_nanos()),
        field(&event.sandbox),
        event.call.map(field).unwrap_or_default(),
        serde_json::to_vec(event).unwrap_or_default(),
    ];
    fields.extend(action_fields(&event.action));
    // It fails only once the sandbox and its listener are garbage, or the JVM has no memory.
    let _ = callbacks.call(fields);
}

/// Any failure is a refusal.
pub(crate) fn ask(callbacks: &Peer, host: &str, port: u16) -> bool {
    match callbacks.call(vec![field("approve"), field(host), field(port)]) {
        Ok(mut reply) => reply.parse().unwrap_or(false),
        Err(_) => false,
    }
}

/// The fields in the order of the Java record's components. One that is absent is empty.
fn action_fields(action: &Action) -> Reply {
    match action {
        Action::CallStarted {
            script_bytes,
            script_sha256,
            arguments,
        } => vec![
            script_bytes.map(field).unwrap_or_default(),
            script_sha256.as_ref().map(field).unwrap_or_default(),
            field(arguments),
        ],
        Action::CallEnded { exit } => ending(*exit, false),
        Action::JobStarted { job } => vec![field(job)],
        Action::JobEnded { job, exit } => [vec![field(job)], ending(*exit, true)].concat(),
        Action::CommandStarted { program, real } => vec![field(program.display()), field(real)],
        Action::FileChanged {
            path,
            change,
            overlay,
        } => vec![
            field(path.display()),
            field(format!("{change:?}").to_uppercase()),
            field(overlay),
        ],
        Action::FileOperation {
            operation,
            path,
            succeeded,
        } => vec![field(operation), field(path.display()), field(succeeded)],
        Action::Connection {
            host,
            port,
            allowed,
        } => vec![field(host), field(port), field(allowed)],
        Action::ApprovalAsked { host, port } => vec![field(host), field(port)],
        Action::Denial(denial) => denial_fields(denial).into(),
        Action::Dropped { count } => vec![field(count)],
        Action::Unobserved { reason } => vec![field(reason)],
        _ => Reply::new(),
    }
}

fn ending(exit: Option<Exit>, is_job: bool) -> Reply {
    match exit {
        Some(exit) => exit_fields(exit, is_job).into(),
        None => Reply::new(),
    }
}
