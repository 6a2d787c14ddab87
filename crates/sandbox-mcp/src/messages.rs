//! The library's tools and replies, in the protocol's types.

use data_encoding::BASE64;
use rmcp::model::{self, CallToolResult, ContentBlock, JsonObject, ToolAnnotations};
use sandbox::tools::{Reply, Tool};
use sandbox::{Error, Handle, Result};

pub(crate) fn tool(tool: Tool, sandbox: &Handle) -> Result<model::Tool> {
    let input = schema(tool.input_schema())?;
    let mut listed = model::Tool::new(tool.name(), tool.description(sandbox), input);
    if let Some(output) = tool.output_schema() {
        listed = listed.with_raw_output_schema(schema(output)?.into());
    }
    let annotations = ToolAnnotations::with_title(tool.title())
        .read_only(tool.is_read_only())
        // Even where the user's files are safe, the work in the sandbox can be destroyed.
        .destructive(!tool.is_read_only())
        .idempotent(tool.is_idempotent())
        .open_world(tool.reaches_network(sandbox));
    Ok(listed.with_title(tool.title()).annotate(annotations))
}

fn schema(text: &str) -> Result<JsonObject> {
    serde_json::from_str(text).map_err(|error| Error::Internal(format!("a tool's schema: {error}")))
}

pub(crate) fn reply(reply: Reply) -> CallToolResult {
    let is_error = reply.is_error();
    let mut content = vec![ContentBlock::text(reply.text)];
    if let Some(image) = reply.image {
        let data = BASE64.encode(&image.bytes);
        content.push(ContentBlock::image(data, image.media_type));
    }
    let mut result = CallToolResult::success(content);
    result.is_error = Some(is_error);
    result.structured_content = reply.data;
    result
}

pub(crate) fn failure(cause: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(cause)])
}
