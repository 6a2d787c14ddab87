//! The real server behind one intercepted connection.

use std::io;

use hyper::body::{Body, Incoming};
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use sandbox_core::Denial;
use tokio_rustls::TlsConnector;

use super::stream::{self, Stream};
use super::{Secrets, Target};
use crate::net::dial::{Dialer, Refusal, Side};
use crate::net::splice::Tunnel;

pub(super) struct Origin<'a> {
    pub(super) dialer: &'a Dialer,
    pub(super) secrets: &'a Secrets,
    pub(super) target: &'a Target,
    pub(super) is_encrypted: bool,
    /// The connection that was made before the client's first request.
    pub(super) unused: Option<Tunnel>,
    pub(super) kept: Option<SendRequest<Incoming>>,
}

impl Origin<'_> {
    /// `None` if the server closed a kept connection just then. A client knows what to do about that.
    pub(super) async fn send(
        &mut self,
        mut request: Request<Incoming>,
    ) -> Result<Option<Response<Incoming>>, Refusal> {
        // A server that leaves a body unread takes it for the start of the next request, which would
        // then lend that one its secret.
        let may_keep = request.body().is_end_stream();
        if let Some(mut sender) = self.kept.take()
            && sender.ready().await.is_ok()
        {
            match sender.try_send_request(request).await {
                Ok(response) => {
                    self.kept = may_keep.then_some(sender);
                    return Ok(Some(response));
                }
                Err(mut error) => match error.take_message() {
                    Some(unsent) => request = unsent,
                    None => return Ok(None),
                },
            }
        }
        let mut sender = self.connect().await?;
        let response = sender.send_request(request).await?;
        self.kept = may_keep.then_some(sender);
        Ok(Some(response))
    }

    async fn connect(&mut self) -> Result<SendRequest<Incoming>, Refusal> {
        let tunnel = match self.unused.take() {
            Some(tunnel) => tunnel,
            None => match self
                .dialer
                .tunnel(&self.target.host, self.target.port)
                .await?
            {
                (tunnel, Side::Outside) => tunnel,
                (_, Side::Inside) => {
                    return Err(io::Error::other("a command has taken the server's port").into());
                }
            },
        };
        let mut stream = stream::whole(tunnel);
        if self.is_encrypted {
            stream = self.encrypt(stream).await?;
        }
        let (sender, connection) = Builder::new()
            .preserve_header_case(true)
            .title_case_headers(true)
            .handshake(TokioIo::new(stream))
            .await?;
        tokio::spawn(connection.with_upgrades());
        Ok(sender)
    }

    async fn encrypt(&self, stream: Stream) -> Result<Stream, Refusal> {
        let name = ServerName::try_from(self.target.bare_host().to_owned());
        let name = name.map_err(io::Error::other)?;
        let connector = TlsConnector::from(self.secrets.client_config(self.target)?);
        let error = match connector.connect(name, stream).await {
            Ok(tls) => return Ok(stream::lenient(tls)),
            Err(error) => error,
        };
        let Some(reason) = sandbox_tls::certificate_problem(&error) else {
            return Err(error.into());
        };
        let denial = Denial::Certificate {
            host: self.target.host.clone(),
            port: self.target.port,
            reason,
        };
        self.dialer.denials().add(denial.clone());
        Err(Refusal::Untrusted(denial))
    }
}
