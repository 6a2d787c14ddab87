//! The native side of `dev.vbash`.
//!
//! Java names an operation and gives its arguments as byte strings, and gets byte strings back. So no text passes
//! through JNI's modified UTF-8, and Java holds numbers and never pointers. `bridge` alone knows of JNI.

mod bridge;
mod callbacks;
mod changes;
mod command;
mod events;
mod exec;
mod failure;
mod fields;
mod files;
mod handles;
mod instance;
mod jobs;
mod provider;
#[cfg(feature = "python")]
mod python;
mod settings;
mod tool;
mod warnings;
mod wording;

use serde_json::json;

use crate::bridge::Peer;
use crate::failure::{Failure, Result};
use crate::fields::{Fields, Reply};

/// It changes whenever an operation does. `BashkitRuntime` checks it.
const ABI_VERSION: i32 = 3;

fn dispatch(operation: &str, handle: i64, mut fields: Fields, peer: Option<Peer>) -> Result<Reply> {
    match operation.split_once('.').unwrap_or((operation, "")) {
        ("runtime", "") => Ok(describe_runtime()),
        ("diagnose", "") => Ok(vec![sandbox::diagnose().into()]),
        ("warnings", "") => warnings::connect(peer),
        ("create", "") => instance::open(settings::open(fields, peer)?),
        ("sandbox", operation) => instance::perform(operation, handle, fields, peer),
        ("job", operation) => jobs::perform(operation, handle, &mut fields),
        ("command", operation) => command::perform(operation, handle, &mut fields),
        #[cfg(feature = "python")]
        ("python", operation) => python::perform(operation, fields, peer),
        #[cfg(not(feature = "python"))]
        ("python", _) => Err(Failure::lacks_python()),
        ("tool", "constants") => Ok(tool::constants()),
        _ => Err(Failure::unknown(operation)),
    }
}

/// The version, the capabilities as JSON, and each feature's name.
fn describe_runtime() -> Reply {
    let mut features = vec![
        "cancellation",
        "custom-commands",
        "fork",
        "jq",
        "overlays",
        "realfs-mounts",
    ];
    features.extend(["sessions", "snapshots", "streaming", "vfs"]);
    features.extend(["events", "host-approval", "jobs", "providers"]);
    if cfg!(target_os = "linux") {
        features.extend(["bwrap", "host-commands", "landlock"]);
    }
    if cfg!(feature = "git") {
        features.push("git");
    }
    if cfg!(feature = "http") {
        features.push("http");
    }
    if cfg!(feature = "python") {
        features.push("python");
    }
    features.sort_unstable();
    let version = env!("CARGO_PKG_VERSION");
    let capabilities =
        json!({"abi": ABI_VERSION, "version": version, "features": features}).to_string();
    [version, &capabilities]
        .into_iter()
        .chain(features)
        .map(Into::into)
        .collect()
}
