//! Fetching a file. The token goes only to the host that is asked first, which has to be Slack's.

use std::time::Duration;

use reqwest::Response;
use secrecy::ExposeSecret;
use tokio::time::timeout;
use tollgate_workflows::{Text, text};
use url::Url;

use super::Options;
use crate::network::{Size, read_body};

const FILE_HOST: &str = "https://files.slack.com";
/// Slack redirects to signed addresses in these domains, which need no token.
const SIGNED_DOMAINS: [&str; 2] = ["slack-files.com", "slack-edge.com"];
/// Enterprise Grid redirects here, and wants the token again.
const GRID_HOST: &str = "files-origin.slack.com";
const TIME_LIMIT: Duration = Duration::from_secs(15);
const MAX_REDIRECTS: usize = 3;

/// The error is for the person who shared the file.
pub(super) async fn get(options: &Options, url: &str, max_bytes: usize) -> Result<Vec<u8>, Text> {
    let origins = [FILE_HOST, &options.api_url].map(|it| Some(Url::parse(it).ok()?.origin()));
    let url = Url::parse(url).ok().filter(|url| origins.contains(&Some(url.origin())));
    let url = url.ok_or_else(|| text!(slack_file_other_host))?;
    let download = async {
        let mut response = follow(options, &url).await?;
        let (status, kind) = (response.status(), response.headers().get("content-type"));
        // Slack refuses with its page for signing in. It never serves a person's file as a page.
        let is_page = kind.is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
        if matches!(status.as_u16(), 401 | 403) || (status.is_success() && is_page) {
            return Err(text!(slack_file_refused));
        }
        if !status.is_success() {
            return Err(failed(status.to_string().into()));
        }
        let body = read_body(&mut response, Size::AtMost(max_bytes)).await;
        let body = body.map_err(|error| failed(options.network.explain_request(error)))?;
        body.ok_or_else(|| too_large(max_bytes))
    };
    timeout(TIME_LIMIT, download).await.map_err(|_| failed(text!(slack_download_too_slow)))?
}

async fn follow(options: &Options, first: &Url) -> Result<Response, Text> {
    let (network, mut url) = (&options.network, first.clone());
    for _ in 0..=MAX_REDIRECTS {
        let mut request = network.http().get(url.clone());
        if url.origin() == first.origin() {
            request = request.bearer_auth(options.bot_token.expose_secret());
        }
        let response = request.send().await.map_err(|it| failed(network.explain_request(it)))?;
        let location = response.headers().get("location").and_then(|it| it.to_str().ok());
        let location = location.filter(|_| response.status().is_redirection());
        let Some(next) = location.and_then(|it| url.join(it).ok()) else { return Ok(response) };
        may_follow(first, &next)?;
        url = next;
    }
    Err(failed(text!(slack_download_redirected)))
}

/// A redirect to anywhere else is to a workspace's page for signing in.
fn may_follow(first: &Url, next: &Url) -> Result<(), Text> {
    let host = next.host_str().unwrap_or_default();
    let is_within = |domain: &&str| format!(".{host}").ends_with(&format!(".{domain}"));
    let is_known = next.host() == first.host() || SIGNED_DOMAINS.iter().any(is_within);
    match host {
        _ if is_known && next.scheme() == first.scheme() => Ok(()),
        GRID_HOST => Err(text!(slack_file_on_grid)),
        _ => Err(text!(slack_file_refused)),
    }
}

pub(super) fn too_large(max_bytes: usize) -> Text {
    let limit = match max_bytes >> 20 {
        0 => format!("{} KB", max_bytes >> 10),
        megabytes => format!("{megabytes} MB"),
    };
    text!(slack_file_too_large, limit)
}

fn failed(cause: Text) -> Text {
    text!(slack_download_failed, cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_is_followed_only_to_slacks_files() {
        let first = Url::parse(FILE_HOST).unwrap();
        let verdict = |next: &str| may_follow(&first, &first.join(next).unwrap());
        for next in ["/a", "https://slack-files.com/a", "https://a.slack-edge.com/a"] {
            assert_eq!(verdict(next), Ok(()), "{next}");
        }
        for next in [
            "https://acme.slack.com/?redir=a",
            "http://files.slack.com/a",
            "https://not-slack-files.com/a",
            "https://slack-files.com.example/a",
        ] {
            assert_eq!(verdict(next), Err(text!(slack_file_refused)), "{next}");
        }
        assert_eq!(verdict(&format!("https://{GRID_HOST}/a")), Err(text!(slack_file_on_grid)));
    }
}
