//! From a public registry, a sandbox gets downloads and nothing else.

use http::Method;
use tollgate_fakes::{Registry, Security};

use super::fixtures::{client, listen};
use crate::Network;
use crate::sandbox::proxy::{Proxy, PublicRegistries};

const NPM: &str = "https://registry.npmjs.org";
const GRANTED: &str = "npm_of-the-operator";

struct Fixture {
    registry: Registry,
    /// Inside the sandbox.
    client: reqwest::Client,
    _proxies: (tollgate_fakes::Proxy, Proxy),
}

async fn fixture() -> Fixture {
    let (registry, outer) =
        (Registry::start(Security::Trusted).await, tollgate_fakes::Proxy::start().await);
    registry.publish(&outer);
    registry.hold("/word", "a package");
    let public =
        PublicRegistries::new(vec![format!("//registry.npmjs.org/:_authToken={GRANTED}\n")]);
    let authority = reqwest::Certificate::from_der(public.authority()).unwrap();
    let proxy = Proxy::new(Network::for_tests_behind(&outer), Vec::new(), Some(public), None);
    let by_way_of = reqwest::Proxy::all(listen(&proxy).await).unwrap();
    let client = client().tls_certs_only([authority]).proxy(by_way_of).build().unwrap();
    Fixture { registry, client, _proxies: (outer, proxy) }
}

#[tokio::test]
async fn a_download_passes_without_anything_that_could_carry_the_code_or_name_an_account() {
    let Fixture { registry, client, _proxies } = fixture().await;
    let mut asked =
        client.get(format!("{NPM}/word")).header("accept", "text/plain").body("the code");
    for name in
        ["authorization", "cookie", "x-api-key", "npm-otp", "x-http-method-override", "host"]
    {
        asked = asked.header(name, "of-the-agent");
    }
    assert_eq!(asked.send().await.unwrap().text().await.unwrap(), "a package");
    let [seen] = &registry.requests()[..] else { panic!("{:?}", registry.requests()) };
    assert!(!format!("{seen:?}").contains("of-the-agent") && seen.body().is_empty(), "{seen:?}");
    assert_eq!(seen.headers()["accept"], "text/plain");

    let size = client.head(format!("{NPM}/word")).send().await.unwrap();
    assert_eq!(size.headers()["content-length"], "9");
}

#[tokio::test]
async fn no_upload_passes_whoever_has_the_token() {
    let Fixture { registry, client, _proxies } = fixture().await;
    for (method, url) in [
        (Method::PUT, format!("{NPM}/word")),
        (Method::DELETE, format!("{NPM}/word")),
        (Method::POST, format!("{NPM}/-/v1/login")),
        (Method::POST, format!("{NPM}/-/npm/v1/security/audits?_method=PUT")),
        (Method::PUT, format!("{NPM}/-/npm/v1/security/audits")),
        (Method::POST, "https://pypi.org/-/npm/v1/security/audits".into()),
        (Method::POST, "https://pypi.org/legacy/".into()),
        (Method::POST, "https://plugins.gradle.org/api/v1/publish".into()),
        (Method::PUT, "http://registry.npmjs.org:443/word".into()),
    ] {
        let upload = client.request(method, &url).bearer_auth(GRANTED).body("the code");
        assert_eq!(upload.send().await.unwrap().status(), 403, "{url}");
    }
    assert_eq!(registry.asked(), [""; 0]);
}

#[tokio::test]
async fn an_audit_passes() {
    let Fixture { registry, client, _proxies } = fixture().await;
    let audit = client.post(format!("{NPM}/-/npm/v1/security/advisories/bulk"));
    let audit = audit.bearer_auth("npm_of-the-agent").body(r#"{"word":["1.0.0"]}"#);
    assert!(audit.send().await.unwrap().status().is_success());
    let seen = &registry.requests()[0];
    assert_eq!(seen.body(), r#"{"word":["1.0.0"]}"#);
    assert!(!seen.headers().contains_key("authorization"));
}

#[tokio::test]
async fn only_a_token_that_the_operator_has_let_in_reaches_private_packages() {
    let Fixture { registry, client, _proxies } = fixture().await;
    let get = || client.get(format!("{NPM}/word"));
    for asked in [
        get().bearer_auth(GRANTED),
        get().basic_auth("__token__", Some(GRANTED)),
        get().bearer_auth(format!("{GRANTED} npm_of-the-agent")),
        get().basic_auth(GRANTED, Some("npm_of-the-agent")),
        get().bearer_auth(""),
    ] {
        asked.send().await.unwrap();
    }
    let passed =
        registry.requests().into_iter().map(|it| it.headers().contains_key("authorization"));
    assert_eq!(Vec::from_iter(passed), [true, true, false, false, false]);
}

#[tokio::test]
async fn no_request_makes_the_servers_of_go_contact_the_host_in_a_modules_name() {
    let Fixture { registry, client, _proxies } = fixture().await;
    for url in [
        "proxy.golang.org/origin.test/the-code/@v/list",
        "proxy.golang.org/origin.test/the-code/@latest",
        "proxy.golang.org/sumdb/sum.golang.org/lookup/origin.test/@v/the-code@v1.0.0",
        "sum.golang.org/lookup/origin.test/the-code@v1.0.0",
        "sum.golang.org/lookup/origin.test/the-code%40v1.0.0",
        "sum.golang.org/latest?the-code",
    ] {
        let asked = client.get(format!("https://{url}")).header("disable-module-fetch", "false");
        assert_eq!(asked.send().await.unwrap().status(), 404, "{url}");
    }
    assert_eq!(registry.origins_asked(), [""; 0]);
    assert!(registry.requests().iter().all(|it| it.headers()["host"] == "proxy.golang.org"));
}

#[tokio::test]
async fn what_go_has_stored_passes_though_its_storage_host_is_closed() {
    let Fixture { registry, client, _proxies } = fixture().await;
    registry.hold("/origin.test/!word/@v/v1.0.0.mod", "a manifest");
    registry.hold_large("/origin.test/!word/@v/v1.0.0.zip", "an archive");
    registry.hold("/lookup/origin.test/!word@v1.0.0", "checksums");
    registry.hold("/tile/8/0/001.p/4", "a tile");
    for (url, expected) in [
        ("proxy.golang.org/origin.test/%21word/@v/v1.0.0.zip", "an archive"),
        ("sum.golang.org/lookup/origin.test/%21word@v1.0.0", "checksums"),
        ("sum.golang.org/tile/8/0/001.p/4", "a tile"),
    ] {
        let answer = client.get(format!("https://{url}")).send().await.unwrap();
        assert_eq!(answer.text().await.unwrap(), expected);
    }
    let asked = registry.asked().len();
    assert!(client.get("https://storage.googleapis.com/bucket/the-code").send().await.is_err());
    assert_eq!(registry.asked().len(), asked);
}
