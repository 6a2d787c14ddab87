//! What becomes of a connection that one of the gateway's listeners has accepted.

use std::sync::Arc;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::dial::{Dialer, Refusal};
use super::secret::{self, Target};
use super::{Detours, peer, proxy};
use crate::process::tree::Family;

/// What a listener's connections are for.
#[derive(Clone)]
pub(super) enum Service {
    Proxy,
    /// A proxy with secret headers on the host's loopback, which anybody can connect to. It serves
    /// these processes alone.
    PrivateProxy(Option<Family>, Detours),
    /// A granted server on the host's loopback, at the same port inside. Programs that ignore proxies reach it too.
    HostServer(String, u16),
}

impl Service {
    /// What a client is told when there are too many. Only a proxy's is known to speak HTTP.
    pub(super) fn busy_page(&self) -> String {
        match self {
            Self::Proxy | Self::PrivateProxy(..) => proxy::refusal_page(&Refusal::Busy),
            Self::HostServer(..) => String::new(),
        }
    }

    pub(super) async fn serve(self, client: TcpStream, dialer: Arc<Dialer>) {
        match self {
            Self::Proxy => proxy::serve(client, dialer).await,
            Self::HostServer(host, port) => relay(client, &Target::new(&host, port), &dialer).await,
            Self::PrivateProxy(family, detours) => {
                let client_port = client.peer_addr().map(|address| address.port());
                let detour = client_port.ok().and_then(|port| detours.take(port));
                let is_own = match family {
                    Some(family) => peer::is_of(family, &client).await,
                    None => false,
                };
                match detour {
                    _ if !is_own => {
                        turn_away(client, &proxy::refusal_page(&Refusal::Stranger)).await
                    }
                    Some(target) => relay(client, &target, &dialer).await,
                    None => proxy::serve(client, dialer).await,
                }
            }
        }
    }
}

async fn relay(client: TcpStream, target: &Target, dialer: &Dialer) {
    if let Ok(server) = dialer.tunnel(&target.host, target.port).await {
        secret::join(client.into(), server, target, dialer).await;
    }
}

pub(super) async fn turn_away(mut client: TcpStream, page: &str) {
    let _ = client.write_all(page.as_bytes()).await;
    let _ = client.shutdown().await;
    // To close with the request unread would reset the connection, and lose the page.
    let _ = client.try_read(&mut [0; 4096]);
}
