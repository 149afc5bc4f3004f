//! The layer against small servers that misbehave on purpose.

use std::io::Write;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use flate2::write::GzEncoder;
use http::{HeaderMap, StatusCode};
use proptest::prelude::*;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tollgate_cases::cases;
use tollgate_events::run::FailureKind;
use tollgate_fakes::authority;
use tollgate_workflows::Language;

use super::*;

static SERVICE: Service = Service {
    name: || "It".into(),
    token_variable: "ITS_TOKEN",
    follows_redirects: true,
    ..Service::USUAL
};

struct Server {
    origin: String,
    seen: Arc<Mutex<Vec<(String, HeaderMap)>>>,
}

impl Server {
    async fn start(answer: impl Fn(&Request) -> Response + Clone + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Vec<_>>>::default();
        let kept = seen.clone();
        let app = Router::new().fallback(async move |request: Request| {
            let line = format!("{} {}", request.method(), request.uri());
            kept.lock().unwrap().push((line, request.headers().clone()));
            answer(&request)
        });
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { origin, seen }
    }

    fn rest(&self) -> Rest {
        Rest::new(&Network::for_tests(), &SERVICE, &self.origin, &"the-secret".into()).unwrap()
    }

    fn seen(&self) -> Vec<(String, HeaderMap)> {
        self.seen.lock().unwrap().clone()
    }
}

fn gzipped(bytes: &[u8]) -> Response {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    ([("content-encoding", "gzip")], encoder.finish().unwrap()).into_response()
}

#[tokio::test]
async fn a_call_names_tollgate_and_takes_gzip() {
    let server = Server::start(|_| gzipped(b"[1]")).await;
    assert_eq!(server.rest().call("list".into(), "/").json::<Value>().await.unwrap(), json!([1]));
    let (_, headers) = &server.seen()[0];
    assert_eq!([&headers["user-agent"], &headers["accept-encoding"]], [USER_AGENT, "gzip"]);
}

#[tokio::test]
async fn the_limit_of_size_holds_after_decompression_and_is_not_retried() {
    let server = Server::start(|_| gzipped(&vec![b' '; 3 << 20])).await;
    let rest = server.rest();
    let mut call = rest.call("list".into(), "/");
    call.exchange.size = Size::AtMost(2 << 20);
    let failure = call.send().await.err().unwrap().failure;
    assert!(failure.to_string().contains("over the limit of 2 MiB"), "{failure}");
    assert_eq!(failure.kind, FailureKind::Permanent);
}

#[tokio::test]
async fn a_list_that_never_ends_is_given_up() {
    let server = Server::start(|_| ([("link", "</>; rel=\"next\"")], "[1]").into_response()).await;
    let refused = server.rest().call("list".into(), "/").all::<u8>().await.unwrap_err();
    assert!(refused.failure.to_string().contains("over the limit of 1000 pages"));
    assert_eq!(server.seen().len(), 1_000);
}

#[tokio::test]
async fn a_redirect_takes_no_token_to_another_origin_and_no_write_either() {
    let elsewhere = Server::start(|request| match request.uri().path() {
        "/first" => (StatusCode::FOUND, [("location", "/second")]).into_response(),
        _ => "1".into_response(),
    })
    .await;
    let there = format!("{}/first", elsewhere.origin);
    let server = Server::start(move |request| {
        let status = StatusCode::from_bytes(&request.uri().path().as_bytes()[1..]).unwrap();
        (status, [("location", if status == 301 { "/200" } else { &there })]).into_response()
    })
    .await;
    let rest = server.rest();
    assert_eq!(rest.call("read".into(), "/302").json::<u8>().await.unwrap(), 1);
    for path in ["/301", "/302", "/307"] {
        let refused = rest.call("write".into(), path).post(json!({})).send().await.err().unwrap();
        assert!(refused.failure.to_string().contains("It has moved"), "{path}");
    }
    let seen = elsewhere.seen();
    assert_eq!(Vec::from_iter(seen.iter().map(|(line, _)| line)), ["GET /first", "GET /second"]);
    assert!(seen.iter().all(|(_, headers)| !headers.contains_key("authorization")));
}

#[tokio::test]
async fn each_status_means_the_same_for_every_service() {
    let server = Server::start(|request| {
        let status = StatusCode::from_bytes(&request.uri().path().as_bytes()[1..]).unwrap();
        (status, r#"{"error":{"message":"No the-secret here"}}"#).into_response()
    })
    .await;
    let rest = server.rest();
    for (status, kind, is_outage, words) in [
        (401, FailureKind::Permanent, true, "(401 No [the token] here). Renew ITS_TOKEN"),
        (404, FailureKind::Permanent, false, "It refused to try (404 No"),
        (408, FailureKind::Unknown, false, "It failed to try"),
        (429, FailureKind::Transient, false, "rate limit"),
        (500, FailureKind::Unknown, false, "It failed to try (500 No [the token] here)"),
        (503, FailureKind::Unknown, true, "It failed to try"),
    ] {
        let failure =
            rest.call("try".into(), format!("/{status}")).send().await.err().unwrap().failure;
        assert_eq!((failure.kind, failure.outage.is_some()), (kind, is_outage), "{status}");
        assert!(failure.to_string().contains(words), "{failure}");
    }
}

#[tokio::test]
async fn a_refusal_and_its_remedy_are_said_in_korean() {
    let server =
        Server::start(|_| (StatusCode::UNAUTHORIZED, r#""bad_token""#).into_response()).await;
    let refused = server.rest().call("목록 조회".into(), "/").send().await.err().unwrap();
    assert_eq!(
        Language::from_code("ko").unwrap().plain(&refused.failure.message),
        "It에서 목록 조회 요청을 거부했습니다(401 bad_token). \
         ITS_TOKEN 값을 새로 발급한 뒤 Tollgate를 재시작해 주세요."
    );
}

#[test]
fn a_limit_ends_by_the_services_clock_in_whatever_unit_it_is_given() {
    for reset in ["30", "1000000030", "1000000030000"] {
        let headers = [
            ("date", "Sun, 09 Sep 2001 01:46:40 GMT"),
            ("ratelimit-remaining", "0"),
            ("ratelimit-reset", reset),
        ];
        let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let left = pacing::until_reset(&HeaderMap::from_iter(headers));
        assert_eq!(left, Some(Duration::from_secs(31)), "{reset}");
    }
}

#[test]
fn an_authority_is_read_however_it_was_pasted_and_is_added_to_the_systems() {
    let pem = authority().pem();
    let clean = Authorities::with(pem).unwrap().bundle().unwrap();
    assert!(clean.ends_with(pem));
    let system = rustls_native_certs::load_native_certs().certs.len();
    assert_eq!(clean.matches("BEGIN CERTIFICATE").count(), system + 1);
    for typed in
        [pem.replace('\n', "\r\n"), pem.replace('\n', " \n  "), format!("subject=CN\n{pem}\nEnd")]
    {
        assert_eq!(Authorities::with(&typed).unwrap().bundle().unwrap(), clean);
    }
    let other = authority().self_signed_pem();
    for joined in [format!("{}{other}", pem.trim_end()), format!("{pem}\u{feff}{other}")] {
        let both = Authorities::with(&joined).unwrap().bundle().unwrap();
        assert_eq!(both.matches("BEGIN CERTIFICATE").count(), system + 2);
    }
    let garbled = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    for bad in ["", "text", garbled, &pem[..200], &format!("{pem}{garbled}")] {
        assert!(Authorities::with(bad).is_err(), "{bad}");
    }
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn no_header_stops_a_service_for_over_an_hour(reset: u64, shift in 0..64u32, date in "[ -~]{0,30}") {
        let headers = [("x-ratelimit-remaining", "0".into()), ("x-ratelimit-reset", (reset >> shift).to_string()), ("date", date)];
        let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        prop_assert!(pacing::until_reset(&HeaderMap::from_iter(headers)).unwrap() <= Duration::from_hours(1));
    }
}
