//! Connections that are no single HTTP call, by way of the proxy that the environment names:
//! Slack's socket, and a sandbox's way out. reqwest applies the same rules to all others.

use std::error::Error;

use http::{HeaderValue, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tollgate_workflows::Text;
use tower::ServiceExt;
use url::{Host, Url};

use super::{CONNECT_WITHIN, Network, USER_AGENT};

pub(crate) type Stream = Box<dyn Duplex>;
type BoxError = Box<dyn Error + Send + Sync>;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// A connection for one request in plain HTTP.
pub(crate) struct Plain {
    pub(crate) stream: Stream,
    /// If so, the request has to name its whole address.
    pub(crate) is_to_proxy: bool,
    pub(crate) proxy_authorization: Option<HeaderValue>,
}

impl Network {
    /// A stream to this port, through the proxy for HTTPS if there is one.
    pub(crate) async fn tunnel(&self, host: &str, port: u16) -> Result<Stream, Text> {
        let target = format!("https://{host}:{port}");
        self.open(&target, self.0.proxies.of(&target)).await
    }

    /// The same for a sandbox, to which this machine's own services are always near.
    pub(crate) async fn tunnel_unless_local(&self, host: &str, port: u16) -> Result<Stream, Text> {
        let target = format!("https://{host}:{port}");
        self.open(&target, self.0.proxies.of(&target).filter(|_| !is_loopback(&target))).await
    }

    /// Many proxies open tunnels only to port 443, so plain HTTP is handed to them as it is.
    pub(crate) async fn plain(&self, host: &str, port: u16) -> Result<Plain, Text> {
        let target = format!("http://{host}:{port}");
        let Some(proxy) = self.0.proxies.of(&target).filter(|_| !is_loopback(&target)) else {
            let stream = self.open(&target, None).await?;
            return Ok(Plain { stream, is_to_proxy: false, proxy_authorization: None });
        };
        let stream = self.proxy_connector().oneshot(proxy.uri().clone()).await;
        let stream = stream.map_err(|error| self.explain(&target, &*error))?;
        let proxy_authorization = proxy.basic_auth().cloned();
        Ok(Plain { stream: Box::new(TokioIo::new(stream)), is_to_proxy: true, proxy_authorization })
    }

    async fn open(&self, target: &str, proxy: Option<Intercept>) -> Result<Stream, Text> {
        let is_direct = proxy.is_none();
        let opening = async {
            let target: Uri = target.parse()?;
            let Some(proxy) = proxy else {
                return Ok(Box::new(tcp_connector().oneshot(target).await?.into_inner()) as Stream);
            };
            let agent = (http::header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
            let mut tunnel = Tunnel::new(proxy.uri().clone(), self.proxy_connector())
                .with_headers([agent].into_iter().collect());
            if let Some(login) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(login.clone());
            }
            Ok::<Stream, BoxError>(Box::new(TokioIo::new(tunnel.oneshot(target).await?)))
        };
        let opened = timeout(CONNECT_WITHIN, opening).await.unwrap_or_else(|late| Err(late.into()));
        opened.map_err(|error| match is_direct && is_loopback(target) {
            true => crate::text::root_cause(&*error).into(),
            false => self.explain(target, &*error),
        })
    }

    fn proxy_connector(&self) -> HttpsConnector<HttpConnector> {
        HttpsConnector::from((tcp_connector(), self.tls()))
    }
}

/// Without the name and password.
pub(super) fn address(proxy: &Intercept) -> String {
    proxy.uri().authority().map(ToString::to_string).unwrap_or_default()
}

pub(crate) fn is_loopback(url: &str) -> bool {
    match Url::parse(url).ok().as_ref().and_then(Url::host) {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

fn tcp_connector() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_WITHIN));
    tcp
}
