//! The protocol's side: listing tools, taking calls in turn, and cancelling them.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use sandbox_core::{BashTool, CancelHandle};
use tokio::sync::Mutex;

use crate::{Host, tools};

pub(crate) struct Server {
    host: Arc<Mutex<Box<dyn Host>>>,
    tools: Vec<Tool>,
    instructions: String,
}

impl Server {
    pub fn new(mut host: Box<dyn Host>) -> Self {
        let (tools, instructions) = (
            tools::describe(host.sandbox()),
            BashTool::system_prompt(host.sandbox()),
        );
        Self {
            host: Arc::new(Mutex::new(host)),
            tools,
            instructions,
        }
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
        let Some(tool) = tools::find(&request.name) else {
            return Err(ErrorData::invalid_params(
                format!("there is no tool named {:?}", request.name),
                None,
            ));
        };
        let call = async {
            let mut host = self.host.clone().lock_owned().await;
            let guard = CancelOnDrop(CancelHandle::new());
            let (arguments, cancel) = (
                request.arguments.unwrap_or_default().into(),
                guard.0.clone(),
            );
            tokio::task::spawn_blocking(move || tool(&mut **host, arguments, &cancel)).await
        };
        let failure = |cause: String| CallToolResult::error(vec![ContentBlock::text(cause)]);
        match context.ct.run_until_cancelled(call).await {
            Some(Ok(result)) => Ok(result
                .unwrap_or_else(|error| failure(error.to_string()))
                .into()),
            Some(Err(panic)) => Err(ErrorData::internal_error(panic.to_string(), None)),
            None => Ok(failure("cancelled".into()).into()),
        }
    }
}
