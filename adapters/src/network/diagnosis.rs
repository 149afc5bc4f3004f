//! Why a connection failed, in plain words and with the remedy.

use std::error::Error;
use std::{io, iter};

use rustls::CertificateError;
use tollgate_workflows::{Text, text};
use url::Url;

use super::authorities::is_marked_as_authority;
use super::{Network, proxy};
use crate::text::root_cause;

impl Network {
    /// It follows a colon, and has no full stop at its end. Of `url` it names only the host, since
    /// the rest may be signed.
    pub(crate) fn explain(&self, url: &str, error: &(dyn Error + 'static)) -> Text {
        let host = Url::parse(url).ok().and_then(|url| url.host_str().map(String::from));
        let (host, cause) = (host.unwrap_or_default(), root_cause(error));
        if let Some(tls) = causes(error).find_map(|it| it.downcast_ref::<rustls::Error>()) {
            return self.explain_tls(&host, tls);
        }
        // The libraries' types for these errors are private.
        let says = |words: &str| causes(error).any(|it| it.to_string().contains(words));
        let is_unconnected = ["connect error", "dns error", "tunnel error", "deadline has elapsed"];
        let is_unconnected = is_unconnected.into_iter().any(says)
            || error.downcast_ref().is_some_and(reqwest::Error::is_connect);
        match self.0.proxies.of(url).as_ref().map(proxy::address) {
            _ if !is_unconnected => cause.into(),
            Some(proxy) if says("proxy authorization required") => {
                text!(network_tunnel_wants_login, proxy)
            }
            Some(proxy) if says("tunnel error: unsuccessful") => {
                text!(network_tunnel_refused, proxy, host)
            }
            Some(proxy) => text!(network_proxy_failed, proxy, cause, host),
            None if proxy::is_loopback(url) => text!(network_local_server_down, cause),
            None => text!(network_no_connection, host, cause),
        }
    }

    /// The same for an error of [`Self::http`].
    pub(crate) fn explain_request(&self, error: reqwest::Error) -> Text {
        let url = error.url().map(Url::to_string).unwrap_or_default();
        self.explain(&url, &error.without_url())
    }

    fn explain_tls(&self, host: &str, error: &rustls::Error) -> Text {
        use CertificateError::*;
        let why = match error {
            rustls::Error::InvalidCertificate(why) => why,
            rustls::Error::InvalidMessage(_) => return text!(network_no_tls, host),
            other => return text!(network_tls_failed, host, detail = other.to_string()),
        };
        match why {
            UnknownIssuer if self.authorities().is_empty() => text!(network_no_authorities, host),
            UnknownIssuer | BadSignature => text!(network_certificate_untrusted, host),
            _ if is_marked_as_authority(why) => text!(network_certificate_self_signed, host),
            Expired | ExpiredContext { .. } => text!(network_certificate_expired, host),
            NotValidYet | NotValidYetContext { .. } => {
                text!(network_certificate_not_yet_valid, host)
            }
            NotValidForName | NotValidForNameContext { .. } => {
                text!(network_certificate_other_name, host)
            }
            other => text!(network_certificate_unusable, host, detail = other.to_string()),
        }
    }
}

/// The error and all that it wraps. `source` alone would skip what an I/O error holds.
pub(crate) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &dyn Error),
        None => (*error).source(),
    })
}
