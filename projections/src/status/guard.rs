//! What holds for every route: the host, the method, the token, and the headers of the answer.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use super::{AppState, Problem};

const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(super) async fn guard(
    State(app): State<Arc<AppState>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match refusal(&app, &request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn refusal(app: &AppState, request: &Request) -> Option<Response> {
    let token = app.options.token.as_ref().filter(|_| request.uri().path() != "/healthz");
    Some(if !is_for_us(request, &app.options.hosts) {
        let detail = "Tollgate does not answer to this host name. Use its address, or add the name \
                      to `hosts` under [status].";
        Problem::new(StatusCode::MISDIRECTED_REQUEST, detail).into_response()
    } else if token.is_some_and(|token| !has_token(request, token)) {
        let detail = "Send TOLLGATE_STATUS_TOKEN as a bearer token. In a browser it is the \
                      password, with any user name.";
        let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"Tollgate\"")];
        (challenge, Problem::new(StatusCode::UNAUTHORIZED, detail)).into_response()
    } else if ![Method::GET, Method::HEAD].contains(request.method()) {
        let problem = Problem::new(StatusCode::METHOD_NOT_ALLOWED, "This listener only takes GET.");
        ([(header::ALLOW, "GET, HEAD")], problem).into_response()
    } else {
        return None;
    })
}

/// A page elsewhere can point its own name at this machine, but cannot pass for an address.
fn is_for_us(request: &Request, names: &[String]) -> bool {
    let given = request.headers().get(header::HOST);
    let given = given.and_then(|host| Authority::try_from(host.as_bytes()).ok());
    given.as_ref().or(request.uri().authority()).is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
        let mut names = names.iter().map(String::as_str).chain(["localhost"]);
        host.parse::<IpAddr>().is_ok() || names.any(|name| name.eq_ignore_ascii_case(host))
    })
}

fn has_token(request: &Request, token: &SecretString) -> bool {
    let given = || {
        let header = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?;
        let (scheme, value) = header.split_once(' ')?;
        match scheme.to_ascii_lowercase().as_str() {
            "bearer" => Some(value.trim().to_owned()),
            "basic" => {
                let pair = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
                Some(pair.split_once(':')?.1.to_owned())
            }
            _ => None,
        }
    };
    given().is_some_and(|given| given.as_bytes().ct_eq(token.expose_secret().as_bytes()).into())
}
