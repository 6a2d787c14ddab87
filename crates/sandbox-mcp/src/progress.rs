//! Telling the client that a call still runs, so that it does not give up on it.

use std::pin::pin;
use std::time::{Duration, Instant};

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use sandbox::tools::Progress;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const PAUSE: Duration = Duration::from_secs(1);

/// Runs `call`, with notifications if the request has a token. None follows the result.
pub(crate) async fn reported<T>(
    call: impl Future<Output = T>,
    progress: &Progress,
    context: &RequestContext<RoleServer>,
) -> T {
    let Some(token) = context.meta.get_progress_token() else {
        return call.await;
    };
    let mut call = pin!(call);
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        if let Ok(result) = tokio::time::timeout(pause, &mut call).await {
            return result;
        }
        pause = PAUSE;

        // The number must rise each time, and only the time is sure to.
        let seconds = started.elapsed().as_millis() as f64 / 1000.0;
        let message = match progress.last_line() {
            Some(line) => line,
            None => format!("running for {seconds:.0} s"),
        };
        let notification = ProgressNotificationParam::new(token.clone(), seconds);
        let notification = notification.with_message(message);
        // If the client has gone, the server stops and cancels the call.
        context.peer.notify_progress(notification).await.ok();
    }
}
