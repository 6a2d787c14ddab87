//! TLS that trusts what the embedder does. ureq's own cannot take our check of certificates.

use std::fmt;
use std::io::{self, Read, Write};
use std::sync::{Arc, OnceLock};

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use sandbox_tls::Roots;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport,
    TransportAdapter,
};

/// Roots to trust besides the host's, which are read for the first request that needs them.
pub(crate) struct Trust {
    extra: Roots,
    config: OnceLock<Arc<ClientConfig>>,
}

impl Trust {
    pub(crate) fn new(extra: Roots) -> Arc<Self> {
        let config = OnceLock::new();
        Arc::new(Self { extra, config })
    }

    fn config(&self) -> io::Result<Arc<ClientConfig>> {
        // Most sandboxes add nothing, and can share one.
        static USUAL: OnceLock<Arc<ClientConfig>> = OnceLock::new();
        let slot = if self.extra.is_empty() {
            &USUAL
        } else {
            &self.config
        };
        if let Some(config) = slot.get() {
            return Ok(config.clone());
        }
        let mut roots = Roots::of_host().clone();
        roots.extend(&self.extra);
        let mut config = roots.into_client_config()?;
        // A resumed session would tell a server that two tenants are one process.
        Arc::make_mut(&mut config).resumption = rustls::client::Resumption::disabled();
        Ok(slot.get_or_init(|| config).clone())
    }
}

/// It leaves a connection whose certificate is not to be checked to ureq.
pub(crate) struct CheckedTls(pub(crate) Arc<Trust>);

impl fmt::Debug for CheckedTls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CheckedTls").finish_non_exhaustive()
    }
}

impl<In: Transport> Connector<In> for CheckedTls {
    type Out = Either<In, Encrypted<In>>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<In>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let config = details.config;
        let is_checked = details.needs_tls() && !config.tls_config().disable_verification();
        let plain = match chained {
            Some(plain) if is_checked => plain,
            other => return Ok(other.map(Either::A)),
        };
        let host = details
            .uri
            .host()
            .unwrap_or_default()
            .trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let mut connection = ClientConnection::new(self.0.config()?, name)?;
        let mut socket = TransportAdapter::new(plain, details.current_time.clone());
        socket.set_timeout(details.timeout);
        connection.complete_io(&mut socket)?;
        Ok(Some(Either::B(Encrypted {
            stream: Box::new(StreamOwned::new(connection, socket)),
            buffers: LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size()),
        })))
    }
}

pub(crate) struct Encrypted<T: Transport> {
    stream: Box<StreamOwned<ClientConnection, TransportAdapter<T>>>,
    buffers: LazyBuffers,
}

impl<T: Transport> fmt::Debug for Encrypted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encrypted").finish_non_exhaustive()
    }
}

impl<T: Transport> Transport for Encrypted<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        self.stream.write_all(&self.buffers.output()[..amount])?;
        Ok(self.stream.flush()?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        let count = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(count);
        Ok(count > 0)
    }

    /// It is never used for a second request.
    fn is_open(&mut self) -> bool {
        false
    }

    fn is_tls(&self) -> bool {
        true
    }
}
