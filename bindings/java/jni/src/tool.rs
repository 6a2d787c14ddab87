//! `BashTool` and `ModelTool`: a sandbox as a language model sees it.

use sandbox::tools::{Tool, read_arguments};
use sandbox::{BashTool, CancelHandle, Error, Handle};

use crate::failure::{Failure, Result};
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
    let called =
        read_arguments(arguments).and_then(|parsed| Tool::Bash.call(sandbox, parsed, cancel));
    let reply = match called {
        Err(Error::InvalidRequest(message)) => return Ok(vec![field("invalid"), field(message)]),
        reply => reply?,
    };
    let (Some(output), Some(data)) = (reply.output, reply.data) else {
        return Err(Error::Internal("the bash tool gave no result".into()).into());
    };
    Ok(vec![field(output.exit.termination()), field(data)])
}

/// The fields of each `ModelTool`, in the order of its constructor.
pub(crate) fn list(sandbox: &Handle) -> Reply {
    let mut fields = Reply::new();
    for &tool in Tool::ALL {
        fields.extend([
            field(tool.name()),
            field(tool.title()),
            field(tool.description(sandbox)),
            field(tool.input_schema()),
            field(tool.output_schema().unwrap_or_default()),
            field(tool.is_read_only()),
        ]);
    }
    fields
}

/// The reply is `cancelled`; or `failed` and a message for the model; or `answered` and the
/// fields of a `ModelTool.Reply`, of which those that are absent are empty.
pub(crate) fn call_any(
    sandbox: &mut Handle,
    cancel: &CancelHandle,
    name: &str,
    arguments: &[u8],
) -> Result<Reply> {
    let tool = Tool::named(name).ok_or_else(|| Failure::unknown(name))?;
    // Not every tool looks for a cancellation, and one that has done its work must say so.
    if cancel.is_cancelled() {
        return Ok(vec![field("cancelled")]);
    }
    let reply =
        match read_arguments(arguments).and_then(|parsed| tool.call(sandbox, parsed, cancel)) {
            Ok(reply) => reply,
            Err(_) if cancel.is_cancelled() => return Ok(vec![field("cancelled")]),
            Err(error) => {
                let message = error.worded(sandbox.wording());
                return Ok(vec![field("failed"), field(message)]);
            }
        };
    if reply.is_error() && cancel.is_cancelled() {
        return Ok(vec![field("cancelled")]);
    }
    let mut fields = vec![
        field("answered"),
        field(&reply.text),
        field(reply.is_error()),
    ];
    fields.push(reply.data.map(field).unwrap_or_default());
    if let Some(image) = reply.image {
        fields.extend([field(image.media_type), image.bytes]);
    }
    Ok(fields)
}
