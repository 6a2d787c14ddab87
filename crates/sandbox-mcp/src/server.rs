//! The protocol's side: listing tools, taking calls in turn, and cancelling them.

use std::sync::Arc;

use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, CustomRequest, CustomResult,
    ErrorCode, Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use sandbox::tools::{Arguments, Progress, Tool};
use sandbox::{BashTool, CancelHandle, Handle};
use tokio::sync::Mutex;
use tokio::task::JoinError;

use crate::{messages, progress};

pub(crate) struct Server {
    /// It is taken out when the server stops.
    pub sandbox: Arc<Mutex<Option<Handle>>>,
    tools: Vec<model::Tool>,
    instructions: String,
}

impl Server {
    pub fn new(sandbox: Handle) -> sandbox::Result<Self> {
        let mut tools = Vec::new();
        for &tool in Tool::ALL {
            tools.push(messages::tool(tool, &sandbox)?);
        }
        let instructions = BashTool::system_prompt(&sandbox);
        let sandbox = Arc::new(Mutex::new(Some(sandbox)));
        Ok(Self {
            sandbox,
            tools,
            instructions,
        })
    }

    /// Waits for its turn, then calls the tool. Dropping the future cancels it.
    async fn call(
        &self,
        tool: Tool,
        arguments: Arguments,
        progress: Progress,
    ) -> Result<CallToolResult, JoinError> {
        let mut sandbox = self.sandbox.clone().lock_owned().await;
        let guard = CancelOnDrop(CancelHandle::new());
        let cancel = guard.0.clone();
        let call = move || {
            let Some(sandbox) = sandbox.as_mut() else {
                return messages::failure("the server has stopped".into());
            };
            match tool.call_with_progress(sandbox, arguments, &cancel, &progress) {
                Ok(reply) => messages::reply(reply),
                Err(error) => messages::failure(error.worded(sandbox.wording())),
            }
        };
        tokio::task::spawn_blocking(call).await
    }
}

/// Ends a call whose request is cancelled, or dropped because the client has gone.
struct CancelOnDrop(CancelHandle);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("sandbox", env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.instructions)
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        let message = format!("there is no method named {:?}", request.method);
        Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = Tool::named(&request.name) else {
            return Err(ErrorData::invalid_params(
                format!("there is no tool named {:?}", request.name),
                None,
            ));
        };
        let progress = Progress::new();
        let call = self.call(
            tool,
            request.arguments.unwrap_or_default(),
            progress.clone(),
        );
        let call = progress::reported(call, &progress, &context);
        match context.ct.run_until_cancelled(call).await {
            Some(Ok(result)) => Ok(result.into()),
            Some(Err(panic)) => Err(ErrorData::internal_error(panic.to_string(), None)),
            None => Ok(messages::failure("cancelled".into()).into()),
        }
    }
}
