//! Finding the server that holds one hash slot.
//!
//! All that a connection asks is in one slot, so it needs no map of a cluster: it starts at the
//! configured address, and follows `MOVED`. A single server, or a proxy, never sends that. The redis
//! crate's cluster client would need to be told which kind it has, and would connect to every node
//! for each of our blocking reads.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::io::AsyncDNSResolver;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, RedisError, RedisFuture,
    RedisResult,
};

use crate::mutex::Mutex;

const CONNECTING: Duration = Duration::from_secs(5);
/// Enough for a large bundle.
const ANSWERING: Duration = Duration::from_mins(2);

/// Its clones share what they learn, so that a bundle is not first sent to the wrong node.
#[derive(Clone)]
pub(super) struct Route {
    configured: ConnectionInfo,
    owner: Arc<Mutex<Option<Node>>>,
}

#[derive(Clone)]
struct Node {
    host: String,
    port: u16,
}

impl Route {
    pub(super) fn new(configured: ConnectionInfo) -> Self {
        Self { configured, owner: Arc::default() }
    }

    pub(super) async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let mut config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECTING))
            .set_response_timeout(Some(ANSWERING));
        let (mut address, owner) = (self.configured.addr().clone(), self.owner.lock().clone());
        if let Some(node) = owner
            && let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } =
                &mut address
        {
            *port = node.port;
            match node.host.parse::<IpAddr>() {
                // A managed cluster may name its nodes by number, while their certificates have
                // only the cluster's name. So that name stays the one that TLS checks.
                Ok(ip) if host.parse::<IpAddr>().is_err() => {
                    config = config.set_dns_resolver(FixedAddress(ip));
                }
                // A node that does not know its own address leaves it out.
                _ if node.host.is_empty() => {}
                _ => *host = node.host,
            }
        }
        let client = Client::open(self.configured.clone().set_addr(address))?;
        let connection = client.get_multiplexed_async_connection_with_config(&config).await;
        // After a failover, the configured address knows who has taken over.
        connection.inspect_err(|_| *self.owner.lock() = None)
    }

    /// Gives whether the error names the slot's owner, in which case nothing was carried out.
    ///
    /// `ASK` is not followed. It comes only while the slot's few keys are being moved, and every
    /// caller tries again.
    pub(super) fn follow(&self, error: &RedisError) -> bool {
        let named = error.redirect_node().filter(|_| error.code() == Some("MOVED"));
        let node = named.and_then(|(address, _)| {
            let (host, port) = address.rsplit_once(':')?;
            Some(Node { host: host.trim_matches(['[', ']']).into(), port: port.parse().ok()? })
        });
        node.map(|node| *self.owner.lock() = Some(node)).is_some()
    }
}

struct FixedAddress(IpAddr);

impl AsyncDNSResolver for FixedAddress {
    fn resolve<'a, 'b: 'a>(
        &'a self,
        _host: &'b str,
        port: u16,
    ) -> RedisFuture<'a, Box<dyn Iterator<Item = SocketAddr> + Send + 'a>> {
        let addresses = std::iter::once(SocketAddr::new(self.0, port));
        Box::pin(async move { Ok(Box::new(addresses) as Box<dyn Iterator<Item = _> + Send>) })
    }
}
