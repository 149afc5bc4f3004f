use axum::response::{IntoResponse, Redirect};
use proptest::prelude::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tollgate_cases::{cases, text};

use super::fixtures::{Server, client, listen};
use crate::sandbox::proxy::Proxy;
use crate::sandbox::{Grants, Host};

fn allowing(server: &Server) -> Proxy {
    Proxy::new(
        crate::Network::for_tests(),
        vec![server.host.clone().try_into().unwrap()],
        None,
        None,
    )
}

/// Gives the connection, and the answer's head.
async fn connect(proxy: &str, host: &str) -> (TcpStream, String) {
    let mut stream = TcpStream::connect(proxy).await.unwrap();
    stream.write_all(format!("CONNECT {host} HTTP/1.1\r\n\r\n").as_bytes()).await.unwrap();
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap().into());
    }
    (stream, head)
}

#[tokio::test]
async fn a_tunnel_leads_to_a_listed_host_and_no_other() {
    let package = || "a package".into_response();
    let (listed, other) = (Server::answering(package).await, Server::answering(package).await);
    let proxy = allowing(&listed);
    let address = listen(&proxy).await;

    let (mut tunnel, head) = connect(&address, &listed.host).await;
    assert!(head.starts_with("HTTP/1.1 200"), "{head}");
    tunnel.write_all(b"GET / HTTP/1.0\r\n\r\n").await.unwrap();
    let mut answer = String::new();
    tunnel.read_to_string(&mut answer).await.unwrap();
    assert!(answer.ends_with("a package"));

    for host in [other.host.clone(), format!("{}@{}", listed.host, other.host)] {
        assert!(connect(&address, &host).await.1.starts_with("HTTP/1.1 403"));
    }
    assert_eq!(Vec::from_iter(proxy.take_blocked()), [other.host.as_str()]);
    assert!(other.seen().is_empty() && proxy.take_blocked().is_empty());

    let (mut open, _) = connect(&address, &listed.host).await;
    drop(proxy);
    assert!(open.read_u8().await.is_err(), "a tunnel ends with its proxy");
}

#[tokio::test]
async fn plain_http_cannot_name_another_site_or_be_led_to_one() {
    let other = Server::answering(|| ().into_response()).await;
    let elsewhere = format!("http://{}/", other.host);
    let target = elsewhere.clone();
    let listed = Server::answering(move || Redirect::to(&target).into_response()).await;
    let proxy = allowing(&listed);
    let by_way_of = reqwest::Proxy::http(listen(&proxy).await).unwrap();
    let client = client().proxy(by_way_of).build().unwrap();

    let asked = client.get(format!("http://{}/a?b", listed.host)).header("host", &other.host);
    assert_eq!(asked.send().await.unwrap().status(), 303);
    let seen = &listed.seen()[0];
    assert_eq!(seen.uri(), "/a?b");
    assert_eq!(Vec::from_iter(seen.headers().get_all("host")), [&listed.host]);

    let refusal = client.get(elsewhere).send().await.unwrap();
    assert_eq!(refusal.status(), 403);
    assert!(refusal.text().await.unwrap().contains(&other.host) && other.seen().is_empty());
}

#[tokio::test]
async fn checks_have_no_route_to_a_model() {
    let proxy = Proxy::new(crate::Network::for_tests(), Vec::new(), None, None);
    let call =
        client().build().unwrap().post(format!("http://{}/v1/messages", listen(&proxy).await));
    assert_eq!(call.send().await.unwrap().status(), 403);
}

#[test]
fn the_public_registries_can_be_turned_off_by_a_narrower_setting() {
    let admits = Grants::has_public_registries;
    let closed = Grants { public_registries: Some(false), ..Grants::default() };
    assert!(admits(&Grants::default()));
    assert!(!admits(&Grants::default().and(Some(&closed))));
    assert!(!admits(&closed.and(Some(&Grants::default()))));
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn a_host_admits_only_its_own_name_and_port(
        name in r"[a-z0-9]{1,5}(\.[a-z]{1,4}){0,2}",
        listed in prop::option::of(1..=u16::MAX),
        other in any::<u16>(),
        more in r"[a-z.@]{1,4}",
    ) {
        let typed = listed.map_or(name.clone(), |port| format!("{name}:{port}"));
        let host = Host::try_from(typed.to_uppercase()).unwrap();
        let ports = listed.map_or(vec![80, 443], |port| vec![port]);
        prop_assert_eq!(host.to_string(), typed);
        prop_assert!(ports.iter().all(|port| host.admits(&name, *port)));
        prop_assert_eq!(host.admits(&name, other), ports.contains(&other));
        let (before, after) = (format!("{more}{name}"), format!("{name}{more}"));
        prop_assert!(!host.admits(&before, ports[0]) && !host.admits(&after, ports[0]));
    }

    #[test]
    fn a_host_is_no_address_or_pattern(typed in text(), flaw in "[/*@ ]") {
        let flawed = format!("a{flaw}b{typed}");
        prop_assert!(Host::try_from(flawed).is_err());
    }
}
