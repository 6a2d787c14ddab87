//! Standard input and output, with one message on each line.
//!
//! The protocol crate's own transport drops a line that it cannot parse, and its sender then waits for ever.

use std::io::{self, Write};
use std::thread;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Serialize;
use tokio::sync::mpsc;

use crate::incoming::{self, Incoming};

pub(crate) struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
}

impl Stdio {
    /// Starts the thread that reads. It may never return, so nothing waits for it.
    pub(crate) fn open() -> io::Result<Self> {
        let (sender, messages) = mpsc::channel(1);
        // A stream that fails means that the client has gone, as its end does.
        thread::Builder::new().spawn(move || read_messages(&sender).ok())?;
        Ok(Self { messages })
    }
}

fn read_messages(server: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut input = io::stdin().lock();
    while let Some(incoming) = incoming::next(&mut input)? {
        match incoming {
            Incoming::Message(message) => {
                if server.blocking_send(*message).is_err() {
                    break;
                }
            }
            Incoming::Refused(replies) => replies.iter().try_for_each(write_line)?,
        }
    }
    Ok(())
}

fn write_line(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut output = io::stdout().lock();
    output.write_all(&line)?;
    output.flush()
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // The line is written whole, even if the future is dropped.
        let writing = tokio::task::spawn_blocking(move || write_line(&message));
        async move { writing.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
