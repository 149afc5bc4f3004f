//! Tunnels and plain HTTP to the hosts on the allow-list. No other name is even looked up.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, Method, Request, StatusCode, Uri, header};
use hyper_util::rt::TokioIo;
use tokio::io::copy_bidirectional;
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Text, english};

use super::{ConnectionPermit, Shared, public, refuse};
use crate::network::Plain;

const MAX_BLOCKED_NAMED: usize = 10;
const MAX_NAME_CHARS: usize = 253;

pub(super) async fn answer(
    shared: &Arc<Shared>,
    request: Request<Body>,
    permit: ConnectionPermit,
) -> Response {
    let (uri, is_tunnel) = (request.uri().clone(), request.method() == Method::CONNECT);
    let usual_port = if uri.scheme_str() == Some("http") { 80 } else { 443 };
    let (name, port) = (uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(usual_port));
    if !shared.hosts.iter().any(|host| host.admits(name, port)) {
        let public = public::HOSTS.into_iter().find(|host| host.eq_ignore_ascii_case(name));
        if let Some(host) = public
            && shared.public.is_some()
            && is_tunnel
            && port == 443
        {
            return public::open(shared, host, request, permit);
        }
        let name = clip(name, MAX_NAME_CHARS);
        let host = if port == usual_port { name } else { format!("{name}:{port}") };
        let why = format!("{host} is not among the sandbox's `hosts`.");
        let mut blocked = shared.blocked.lock();
        if blocked.len() < MAX_BLOCKED_NAMED {
            blocked.insert(host);
        }
        return refuse(StatusCode::FORBIDDEN, &why);
    }
    if !is_tunnel && uri.scheme_str() != Some("http") {
        return refuse(StatusCode::BAD_REQUEST, "HTTPS goes through CONNECT.");
    }
    let passed = async {
        if !is_tunnel {
            let outside = shared.network.plain(name, port).await?;
            return forward(shared, request, outside)
                .await
                .map_err(|error| error.to_string().into());
        }
        let mut outside = shared.network.tunnel_unless_local(name, port).await?;
        shared.spawn(async move {
            let _permit = permit;
            let inside = hyper::upgrade::on(request).await.map_err(io::Error::other)?;
            copy_bidirectional(&mut TokioIo::new(inside), &mut outside).await
        });
        Ok(StatusCode::OK.into_response())
    };
    passed.await.unwrap_or_else(|error: Text| {
        let error = english(&error);
        refuse(StatusCode::BAD_GATEWAY, &format!("{name}:{port} cannot be reached: {error}."))
    })
}

/// A redirect goes back to the client, whose next request is judged like any other.
async fn forward(
    shared: &Shared,
    mut request: Request<Body>,
    outside: Plain,
) -> hyper::Result<Response> {
    let uri = request.uri().clone();
    if !outside.is_to_proxy {
        *request.uri_mut() = uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
    }
    let headers = request.headers_mut();
    for name in ["host", "proxy-connection", "proxy-authorization", "upgrade"] {
        headers.remove(name);
    }
    headers.extend(outside.proxy_authorization.map(|it| (header::PROXY_AUTHORIZATION, it)));
    // The server may have other sites, which are not on the list.
    let host = uri.authority().and_then(|authority| authority.as_str().rsplit('@').next());
    headers.extend(
        host.and_then(|host| HeaderValue::from_str(host).ok()).map(|it| (header::HOST, it)),
    );
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(outside.stream)).await?;
    shared.spawn(connection);
    Ok(sender.send_request(request).await?.map(Body::new))
}
