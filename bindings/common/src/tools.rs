//! The model's tools.

use sandbox::tools::{Tool, read_arguments};
use sandbox::{CancelHandle, Error, Handle};
use serde::Serialize;
use serde_bytes::ByteBuf;
use serde_json::{Value, json};

use crate::reply::Shape;
use crate::{Failure, Language, Reply, Result};

#[derive(Serialize)]
pub(crate) struct ToolReply {
    text: String,
    /// Whether the tool could not do its job. A script's status that is not 0 is an answer.
    is_error: bool,
    /// JSON that fits the tool's output schema, if it has one.
    data: Option<String>,
    image: Option<Image>,
}

#[derive(Serialize)]
struct Image {
    media_type: &'static str,
    bytes: ByteBuf,
}

/// The schemas are JSON text.
pub(crate) fn list(sandbox: &Handle) -> Reply {
    let describe = |tool: &Tool| {
        json!({
            "name": tool.name(),
            "title": tool.title(),
            "description": tool.description(sandbox),
            "input_schema": tool.input_schema(),
            "output_schema": tool.output_schema(),
            "is_read_only": tool.is_read_only(),
        })
    };
    Reply::json(Tool::ALL.iter().map(describe).collect::<Value>())
}

/// What the model got wrong is a reply, so that it can read it and try again.
pub(crate) fn call(
    sandbox: &mut Handle,
    name: &str,
    arguments: &str,
    cancel: &CancelHandle,
    language: Language,
) -> Result<Reply> {
    let reply = match try_call(sandbox, name, arguments, cancel) {
        Ok(reply) => ToolReply {
            is_error: reply.is_error(),
            text: reply.text,
            data: reply.data.map(|data| data.to_string()),
            image: reply.image.map(|image| Image {
                media_type: image.media_type,
                bytes: image.bytes.into(),
            }),
        },
        Err(_) if cancel.is_cancelled() => return Err(Failure::cancelled()),
        Err(error) => ToolReply {
            text: error.worded(language.wording()),
            is_error: true,
            data: None,
            image: None,
        },
    };
    Ok(Shape::ToolReply(reply).into())
}

fn try_call(
    sandbox: &mut Handle,
    name: &str,
    arguments: &str,
    cancel: &CancelHandle,
) -> sandbox::Result<sandbox::tools::Reply> {
    let Some(tool) = Tool::named(name) else {
        return Err(Error::InvalidRequest(format!("there is no tool `{name}`")));
    };
    tool.call(sandbox, read_arguments(arguments.as_bytes())?, cancel)
}
