//! The native side of `dev.vbash`.
//!
//! Java names an operation and gives its arguments as byte strings, and gets byte strings back. So no text passes
//! through JNI's modified UTF-8, and Java holds numbers and never pointers. `bridge` alone knows of JNI.

mod bridge;
mod changes;
mod command;
mod exec;
mod failure;
mod fields;
mod files;
mod handles;
mod instance;
mod settings;
mod tool;

use serde_json::json;

use crate::bridge::Peer;
use crate::failure::{Failure, Result};
use crate::fields::{Fields, Reply};

/// It changes whenever an operation does. `BashkitRuntime` checks it.
const ABI_VERSION: i32 = 1;

fn dispatch(operation: &str, handle: i64, mut fields: Fields, peer: Option<Peer>) -> Result<Reply> {
    match operation.split_once('.').unwrap_or((operation, "")) {
        ("runtime", "") => Ok(describe_runtime()),
        ("create", "") => instance::open(settings::build(fields, peer)?),
        ("sandbox", operation) => instance::perform(operation, handle, fields, peer),
        ("command", operation) => command::perform(operation, handle, &mut fields),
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
    features.extend(["snapshots", "streaming", "vfs"]);
    features.extend(cfg!(feature = "git").then_some("git"));
    features.extend(cfg!(feature = "http").then_some("http"));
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
