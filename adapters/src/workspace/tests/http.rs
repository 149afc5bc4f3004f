use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::net::TcpListener;
use tollgate_fakes::github::TOKEN as PASSWORD;
use tollgate_fakes::{Answer, GitHub};

use super::*;

struct Password(&'static str);

#[async_trait]
impl GitCredential for Password {
    async fn password(&self, repo: &str) -> Result<SecretString, Failure> {
        assert_eq!(repo, REPO);
        Ok(self.0.into())
    }

    async fn author(&self) -> Result<crate::workspace::Author, Failure> {
        Ok(Default::default())
    }
}

fn login() -> String {
    BASE64_STANDARD.encode(format!("x-access-token:{PASSWORD}"))
}

/// A forge that serves the world's remote, and the repository's address there.
async fn forge(world: &World) -> (GitHub, String) {
    let github = GitHub::start().await;
    let address = github.repo(REPO).attach(&world.remote).clone_url();
    (github, address)
}

fn with_password(world: &World, address: &str, password: &'static str) -> Workspaces {
    workspaces(world.top.path(), address, Some(Arc::new(Password(password))))
}

fn holds_the_password(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    text.contains(PASSWORD) || text.contains(&login())
}

#[tokio::test]
async fn the_password_is_sent_and_is_in_no_file() {
    let world = World::new();
    let (github, address) = forge(&world).await;
    let workspaces = with_password(&world, &address, PASSWORD);
    let run = start(&workspaces, worktree(), &asked()).await.unwrap();
    let change = run.deliver(&[("a.txt", "b")]).await;
    assert_eq!(run.sync().await.0.commit, world.tip(BRANCH));
    assert_eq!(change.commit, world.tip(BRANCH));
    assert!(github.git().calls().iter().all(|call| call.header("authorization").is_some()));
    assert!(!contents(world.top.path()).values().any(|bytes| holds_the_password(bytes)));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_password_is_in_no_argument() {
    /// Of the processes that this one has started, and theirs.
    fn arguments(process: &str) -> Vec<u8> {
        let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
        let children = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
        let mut all = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
        all.extend(children.collect::<String>().split_whitespace().flat_map(arguments));
        all
    }
    let world = World::new();
    let (github, address) = forge(&world).await;
    let holds =
        ["/git-upload-pack", "/git-receive-pack"].map(|it| github.git().on(it).hold_then_act());
    let workspaces = with_password(&world, &address, PASSWORD);
    let deliver = async {
        start(&workspaces, worktree(), &asked()).await.unwrap().deliver(&[("a.txt", "b")]).await;
    };
    let watch = async {
        for hold in holds {
            hold.arrived().await;
            let seen = arguments("self");
            assert!(
                String::from_utf8_lossy(&seen).contains(&address) && !holds_the_password(&seen)
            );
            hold.release();
        }
    };
    tokio::join!(deliver, watch);
}

#[tokio::test]
async fn the_password_follows_no_redirect() {
    let world = World::new();
    let ((github, address), (other, elsewhere)) = (forge(&world).await, forge(&world).await);
    let location = format!("{elsewhere}/info/refs?service=git-upload-pack");
    github.git().on("*").always().answer(Answer::text(301, "").header("location", location));
    let workspaces = with_password(&world, &address, PASSWORD);
    assert_fails(
        start(&workspaces, worktree(), &asked()).await,
        FailureKind::Permanent,
        &["has moved"],
    );
    assert!(other.git().calls().is_empty());
}

#[tokio::test]
async fn a_path_needs_no_password() {
    struct Unasked;
    #[async_trait]
    impl GitCredential for Unasked {
        async fn password(&self, _: &str) -> Result<SecretString, Failure> {
            Err(Failure::permanent("It was asked for.".into()))
        }

        async fn author(&self) -> Result<crate::workspace::Author, Failure> {
            Ok(Default::default())
        }
    }
    let world = World::new();
    let workspaces =
        workspaces(world.top.path(), world.remote.to_str().unwrap(), Some(Arc::new(Unasked)));
    for worktree in [worktree(), local_worktree(&world.person)] {
        assert_eq!(start(&workspaces, worktree, &asked()).await.unwrap().info.base, "develop");
    }
}

#[tokio::test]
async fn failures_are_classified_and_never_quote_the_password() {
    let world = World::new();
    let (github, address) = forge(&world).await;
    let (wrong, none) =
        (with_password(&world, &address, "wrong"), workspaces(world.top.path(), &address, None));
    for workspaces in [wrong, none] {
        let refused = start(&workspaces, worktree(), &asked()).await;
        assert_fails(refused, FailureKind::Permanent, &["Renew GITHUB_TOKEN"]);
    }

    let workspaces = with_password(&world, &address, PASSWORD);
    let run = start(&workspaces, worktree(), &asked()).await.unwrap();
    let change = run.commit(&[("a.txt", "b")]).await;
    for (status, kind, words) in [
        (403, FailureKind::Permanent, "write access"),
        (404, FailureKind::Permanent, "can see it"),
        (429, FailureKind::Transient, "429"),
        (502, FailureKind::Unknown, "502"),
    ] {
        let refusal = Answer::text(status, format!("No {PASSWORD} {}", login()));
        let refusal = refusal.header("content-type", "text/plain");
        github.git().on("/info/refs").containing("receive-pack").answer(refusal);
        let message = assert_fails(run.push(&change).await, kind, &[words, "No [password]"]);
        assert!(!holds_the_password(message.as_bytes()));
    }
}

#[tokio::test]
async fn a_connection_that_breaks_is_tried_again() {
    let world = World::new();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}/remote.git", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let workspaces = with_password(&world, &address, PASSWORD);
    assert_fails(start(&workspaces, worktree(), &asked()).await, FailureKind::Unknown, &[REPO]);
}

#[tokio::test]
async fn a_branch_that_appears_during_the_push_is_not_overwritten() {
    let world = World::new();
    let (github, address) = forge(&world).await;
    let workspaces = with_password(&world, &address, PASSWORD);
    let run = start(&workspaces, worktree(), &asked()).await.unwrap();
    let change = run.commit(&[("a.txt", "b")]).await;
    let hold = github.git().on("/info/refs").containing("receive-pack").hold_then_act();
    let rival = async {
        hold.arrived().await;
        git(&world.remote, &["branch", BRANCH, "develop"]);
        hold.release();
    };
    let (refused, ()) = tokio::join!(run.push(&change), rival);
    assert_fails(refused, FailureKind::Transient, &["at the same moment"]);
    assert_eq!(run.push(&change).await, pushed("feat/issue/7-2"));
    assert_eq!(world.tip(BRANCH), world.tip("develop"));
}
