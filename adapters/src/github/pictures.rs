//! Downloading a picture that an issue shows. No token can read one of a private repository, but the
//! issue's HTML has an address for it that is signed for a few minutes. So no credential is sent.

use std::time::Duration;

use http::{Method, Request};
use serde_json::Value;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;
use url::Url;

use super::GitHub;
use super::config::web_url;
use crate::forge::links::pictures_in;
use crate::network::{Client, Exchange, Service, Size};
use crate::pictures::Pictures;

const CONTENT_DOMAIN: &str = ".githubusercontent.com";
/// It passes on pictures from anywhere.
const PROXY: &str = "camo.";
const MAX_REDIRECTS: usize = 3;

static FILES: Service =
    Service { name: || "GitHub".into(), timeout: Some(Duration::from_secs(15)), ..Service::USUAL };

pub(super) async fn download(
    github: &GitHub,
    repo: &str,
    issue: u64,
    post: Option<u64>,
    address: &str,
) -> Fallible<Option<Vec<u8>>> {
    let Ok(site) = Url::parse(&web_url(&github.options.api_url)) else { return Ok(None) };
    let Some(written) = site.join(address).ok().filter(|it| is_on(&site, it)) else {
        return Ok(None);
    };
    let path = post.map_or(format!("/issues/{issue}"), |id| format!("/issues/comments/{id}"));
    let mut read = github
        .call(repo, text!(forge_send_picture), path)
        .header("accept", "application/vnd.github.full+json");
    read.exchange.is_conditional = false;
    let shown: Value = read.json().await?;
    let id = written.path_segments().into_iter().flatten().next_back().filter(|it| it.len() >= 32);
    let is_it = |url: &Url| is_on(&site, url) && id.is_some_and(|id| url.path().contains(id));
    let signed = pictures_in(crate::json::text(&shown["body_html"]))
        .filter_map(|it| Url::parse(&it).ok())
        .find(is_it);

    let client = Client::new(&github.options.network, &FILES, None);
    let size = Size::AtMost(Pictures::MAX_BYTES);
    let exchange =
        Exchange { size, is_conditional: false, ..Exchange::new(text!(forge_send_picture)) };
    let mut url = signed.unwrap_or(written);
    for _ in 0..=MAX_REDIRECTS {
        let Ok(request) = Request::get(url.as_str()).body(Default::default()) else { break };
        let answer = client.send(request, &exchange).await?;
        match answer.redirect(&Method::GET, &url) {
            Some(next) if is_on(&site, &next) => url = next,
            Some(_) => break,
            None if answer.status.is_success() => return Ok(Some(answer.bytes)),
            None => return Err(Failure::permanent(answer.status.to_string().into())),
        }
    }
    Ok(None)
}

/// An Enterprise Server has its files on a subdomain.
fn is_on(site: &Url, url: &Url) -> bool {
    let (home, host) = (site.host_str().unwrap_or_default(), url.host_str().unwrap_or_default());
    let is_beside = host.ends_with(&format!(".{home}"))
        || (home == "github.com" && host.ends_with(CONTENT_DOMAIN));
    url.origin() == site.origin()
        || (is_beside
            && url.scheme() == "https"
            && url.port().is_none()
            && !host.starts_with(PROXY))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_githubs_own_hosts_are_asked() {
        let is_asked =
            |site: &str, url: &str| is_on(&Url::parse(site).unwrap(), &Url::parse(url).unwrap());
        for url in [
            "https://github.com/user-attachments/assets/1",
            "https://private-user-images.githubusercontent.com/1",
        ] {
            assert!(
                is_asked("https://github.com", url) && !is_asked("https://git.acme.test", url),
                "{url}"
            );
        }
        assert!(is_asked("https://git.acme.test", "https://media.git.acme.test/1"));
        for url in [
            "http://github.com/1",
            "https://camo.githubusercontent.com/1",
            "https://notgithub.com/1",
            "https://github.com.example/1",
            "https://github.com:8443/1",
        ] {
            assert!(!is_asked("https://github.com", url), "{url}");
        }
    }
}
