//! What the tool itself says about a run.

use std::fmt::Display;
use std::io::Write;

use sandbox_core::{Denial, Error, Exit, Output, Resource, Result};
use serde_json::json;

/// Prints one of the tool's own messages.
pub fn say(message: impl Display) {
    // With standard error closed there is nowhere left to complain.
    writeln!(std::io::stderr(), "sandbox: {message}").ok();
}

/// Says why nothing ran.
pub fn refusal(error: &Error) {
    let Error::Unenforceable(gaps) = error else {
        return say(error);
    };
    for gap in gaps {
        say(format_args!(
            "cannot enforce the policy: {}; {}, or pass --accept-gap {}",
            gap.reason, gap.fix, gap.name
        ));
    }
}

/// Says what was blocked, and which limit ended the run.
pub fn ending(exit: Exit, denials: &[Denial]) {
    for denial in denials {
        if let Denial::Network { host, port } = denial {
            let host = if host.contains(':') && !host.starts_with('[') {
                format!("[{host}]")
            } else {
                host.escape_debug().to_string()
            };
            say(format_args!(
                "blocked a connection to {host}:{port}; allow it with --allow-net-out={host}:{port}"
            ));
        }
    }
    let flag = match exit {
        Exit::TimedOut => "--timeout",
        Exit::Limit(Resource::Memory) => "--max-memory",
        Exit::Limit(Resource::Processes) => "--max-processes",
        Exit::Limit(Resource::Commands) => "--max-commands",
        Exit::Limit(Resource::Output) => "--max-output",
        Exit::Limit(_) => {
            return say(format_args!(
                "{exit}; look for endless recursion or very deep nesting"
            ));
        }
        _ => return,
    };
    say(format_args!("{exit}; raise it with {flag}"));
}

/// Prints the result of `--json`.
pub fn json(output: &Output) -> Result<()> {
    let mut object = json!(output);
    object["duration_ms"] = json!(output.duration.as_millis() as u64);
    object["denials"] = json!(output.denials);
    if let Exit::Limit(resource) = output.exit {
        object["limit"] = resource.to_string().into();
    }
    // JSON holds only text, so bytes that are not UTF-8 also travel whole.
    for (key, bytes) in [
        ("stdout_base64", &output.stdout),
        ("stderr_base64", &output.stderr),
    ] {
        if str::from_utf8(bytes).is_err() {
            object[key] = data_encoding::BASE64.encode(bytes).into();
        }
    }
    crate::print(format!("{object}\n").as_bytes())
}
