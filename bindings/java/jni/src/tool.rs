//! `BashTool`: a sandbox as a language model sees it.

use sandbox::tools::Tool;
use sandbox::{BashTool, CancelHandle, Error, Handle};
use serde_json::json;

use crate::failure::Result;
use crate::fields::{Reply, field};

pub(crate) fn constants() -> Reply {
    vec![
        field(BashTool::NAME),
        field(BashTool::INPUT_SCHEMA),
        field(BashTool::OUTPUT_SCHEMA),
    ]
}

pub(crate) fn describe(sandbox: &Handle) -> Reply {
    vec![
        field(Tool::Bash.description(sandbox)),
        field(BashTool::system_prompt(sandbox)),
    ]
}

/// The reply is how the call ended and its result, or `invalid` and a message.
pub(crate) fn call(sandbox: &mut Handle, cancel: &CancelHandle, arguments: &[u8]) -> Result<Reply> {
    let invalid = |message: String| Ok(vec![field("invalid"), field(message)]);
    let arguments = match serde_json::from_slice(arguments) {
        Ok(arguments) => arguments,
        Err(error) => return invalid(format!("invalid arguments: {error}")),
    };
    let reply = match Tool::Bash.call(sandbox, arguments, cancel) {
        Err(Error::InvalidRequest(message)) => return invalid(message),
        reply => reply?,
    };
    let output = reply
        .output
        .ok_or_else(|| Error::Internal("the bash tool gave no result".into()))?;
    Ok(vec![field(output.exit.termination()), field(json!(output))])
}
