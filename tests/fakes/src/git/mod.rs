//! Git over HTTPS, answered by the real `git http-backend`, and Git LFS beside it. Each forge
//! decides who may do what.

mod lfs;
#[cfg(test)]
mod tests;

use std::future::ready;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::FutureExt;
use tokio::io::AsyncWriteExt;

use crate::branches::git_command;
use crate::wire::{Answer, Request, Server, Violations};
use lfs::Lfs;
pub(crate) use lfs::Transfers;

const ENDPOINTS: [&str; 3] = ["info/refs", "git-upload-pack", "git-receive-pack"];

/// What a git client asks of a forge.
pub(crate) struct Access<'a> {
    /// The address without `.git`: the public origin, and the repository's path.
    pub(crate) url: &'a str,
    /// Both forges take a token as the password, with any user name.
    pub(crate) password: Option<String>,
    pub(crate) is_push: bool,
}

/// A repository that the client may use.
pub(crate) struct Served {
    pub(crate) bare: PathBuf,
    pub(crate) transfers: Transfers,
}

/// The repository's path without `.git`, and the endpoint.
fn split(request: &Request) -> Option<(&str, &str)> {
    let is_known = |it: &str| {
        ENDPOINTS.contains(&it)
            || [lfs::BATCH, lfs::LOCKS].contains(&it)
            || it.starts_with(lfs::GITLAB_OBJECTS)
    };
    request.path.rsplit_once(".git/").filter(|(_, endpoint)| is_known(endpoint))
}

/// Serves git on a host of its own, and on the hosts of `api` too. Its calls and faults are kept
/// apart from those of the API. `admit` gives the repository, or the refusal.
pub(crate) async fn serve(
    api: &Server,
    violations: Violations,
    admit: impl Fn(&Access) -> Result<Served, Answer> + Send + Sync + 'static,
) -> Server {
    let lfs = Lfs::start(violations.clone()).await;
    let server = Server::start_async(axum::Router::new(), violations, move |request| {
        let admitted = split(request).ok_or_else(|| refusal(404, "Not Found")).and_then(|parts| {
            let is_push = parts.1 == "git-receive-pack"
                || request.param("service").is_some_and(|it| it == "git-receive-pack")
                || request.method == "PUT"
                || request.json_object().is_some_and(|it| it["operation"] == "upload");
            let url = format!("{}{}", request.origin, parts.0);
            Ok((admit(&Access { url: &url, password: password(request), is_push })?, parts.1))
        });
        match admitted {
            Ok((served, endpoint)) if ENDPOINTS.contains(&endpoint) => {
                async move { backend(&served.bare, endpoint, request).await }.boxed()
            }
            Ok((served, endpoint)) => ready(lfs.serve(&served, endpoint, request)).boxed(),
            Err(refusal) => ready(refusal).boxed(),
        }
    });
    let server = server.await;
    api.divert(|request| split(request).is_some(), &server);
    server
}

/// Git shows a plain-text body to the user, after `remote:`.
pub(crate) fn refusal(status: u16, text: &str) -> Answer {
    Answer::text(status, text).header("content-type", "text/plain")
}

pub(crate) fn challenge(realm: &str, text: &str) -> Answer {
    refusal(401, text).header("www-authenticate", format!("Basic realm=\"{realm}\""))
}

fn password(request: &Request) -> Option<String> {
    let login = BASE64_STANDARD.decode(request.credential("Basic")?).ok()?;
    Some(String::from_utf8(login).ok()?.split_once(':')?.1.to_owned())
}

async fn backend(bare: &Path, endpoint: &str, request: &Request) -> Answer {
    let mut git = tokio::process::Command::from(git_command());
    git.arg("http-backend").env("GIT_PROJECT_ROOT", bare).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        // Without a user, the back end takes no push.
        ("REMOTE_USER", "token"),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", &format!("/{endpoint}")),
        ("QUERY_STRING", &request.query),
        ("CONTENT_TYPE", request.header("content-type")),
        ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
        ("GIT_PROTOCOL", request.header("git-protocol")),
    ]);
    git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = git.spawn().expect("git is installed");
    let mut stdin = child.stdin.take().expect("stdin is piped");
    // A back end that refuses the request stops reading, and its answer says why.
    let feed = async move { _ = stdin.write_all(&request.body).await };
    let (_, output) = tokio::join!(feed, child.wait_with_output());
    let answer = output.ok().and_then(|output| cgi_answer(output.stdout));
    answer.unwrap_or_else(|| refusal(500, "git http-backend gave no answer"))
}

fn cgi_answer(mut output: Vec<u8>) -> Option<Answer> {
    let body = output.split_off(output.windows(4).position(|it| it == b"\r\n\r\n")? + 4);
    let head = String::from_utf8(output).ok()?;
    let header = |name| head.lines().find_map(|line| line.strip_prefix(name));
    let mut answer = Answer::bytes(header("Content-Type: ").unwrap_or("text/plain"), body);
    if let Some(status) = header("Status: ") {
        answer.status = status.split(' ').next()?.parse().ok()?;
    }
    Some(answer)
}
