//! The library's tools and replies, in the protocol's types.

use rmcp::model::{self, CallToolResult, ContentBlock, JsonObject, ToolAnnotations};
use sandbox::tools::{Reply, Tool};
use sandbox::{Error, Handle, Result};
use serde_json::json;

pub(crate) fn tool(tool: Tool, sandbox: &Handle) -> Result<model::Tool> {
    let input = schema(tool.input_schema())?;
    let mut listed = model::Tool::new(tool.name(), tool.description(sandbox), input);
    if let Some(output) = tool.output_schema() {
        listed = listed.with_raw_output_schema(schema(output)?.into());
    }
    if tool.is_read_only() {
        listed = listed.annotate(ToolAnnotations::new().read_only(true));
    }
    Ok(listed)
}

fn schema(text: &str) -> Result<JsonObject> {
    serde_json::from_str(text).map_err(|error| Error::Internal(format!("a tool's schema: {error}")))
}

pub(crate) fn reply(reply: Reply) -> CallToolResult {
    let is_error = reply.is_error();
    let mut result = CallToolResult::success(vec![ContentBlock::text(reply.text)]);
    result.is_error = Some(is_error);
    result.structured_content = reply.output.map(|output| json!(output));
    result
}

pub(crate) fn failure(cause: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(cause)])
}
