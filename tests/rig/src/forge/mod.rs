//! One repository on the fake of GitHub or of GitLab, for tests that run on both.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_fakes::github::{self, Comment, CommitStatus, Pull, Seed, WRITER};
use tollgate_fakes::{Fault, GitHub, GitLab, Server, gitlab};

use crate::REPO;
use crate::people::{Delivery, Person};

const BASE: &str = "develop";
pub const NESTED_REPO: &str = "acme/apps/shop";
pub const WEBHOOK_SECRET: &str = "a-dummy-secret";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    GitHub,
    GitLab,
}

/// It derefs to the fake's server, for calls, violations and faults.
#[derive(Clone)]
pub struct Forge {
    pub name: String,
    fake: Fake,
}

#[derive(Clone)]
enum Fake {
    GitHub(Arc<GitHub>, github::Repo),
    GitLab(Arc<GitLab>, gitlab::Repo),
}

/// An issue, as a test reads it back.
#[derive(Clone, Debug)]
pub struct Issue {
    pub number: u64,
    pub html_url: String,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub closed: bool,
    pub comments: Vec<Comment>,
}

/// The calls whose routes differ. `GET /issues`, `GET /issues/*` and `POST /issues` fit both.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    Comment,
    Reply,
    React,
    AddLabel,
    CloseIssue,
    OpenPull,
    ReadPull,
    UpdatePull,
    ListPullFiles,
    SetStatus,
}

/// The same code for either fake's repository.
macro_rules! either {
    ($forge:expr, $repo:ident => $code:expr) => {
        match &$forge.fake {
            Fake::GitHub(_, $repo) => $code,
            Fake::GitLab(_, $repo) => $code,
        }
    };
}

mod reviews;

macro_rules! issue {
    ($it:expr) => {{
        let it = $it;
        let (html_url, title, body, labels) = (it.html_url, it.title, it.body, it.labels);
        Issue {
            number: it.number,
            html_url,
            title,
            body,
            labels,
            closed: it.closed,
            comments: it.comments,
        }
    }};
}

impl Kind {
    pub const BOTH: [Self; 2] = [Self::GitHub, Self::GitLab];

    /// As the config and the webhook's path spell it.
    pub fn key(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::GitLab => "gitlab",
        }
    }
}

impl Forge {
    /// [`REPO`] on GitHub, or [`NESTED_REPO`] on a GitLab that is hosted under a path. Its default
    /// branch is `develop`, and it has no CI.
    pub async fn start(kind: Kind) -> Self {
        match kind {
            Kind::GitHub => Self::on_github(Arc::new(GitHub::start().await), REPO),
            Kind::GitLab => {
                Self::on_gitlab(Arc::new(GitLab::start_under("/code").await), NESTED_REPO)
            }
        }
    }

    pub(crate) fn on_github(github: Arc<GitHub>, name: &str) -> Self {
        let repo = github.repo(name);
        repo.set_default_branch(BASE);
        Self { name: name.into(), fake: Fake::GitHub(github, repo) }
    }

    fn on_gitlab(gitlab: Arc<GitLab>, name: &str) -> Self {
        let repo = gitlab.repo(name);
        repo.set_default_branch(BASE).set("builds_access_level", "disabled");
        Self { name: name.into(), fake: Fake::GitLab(gitlab, repo) }
    }

    /// Another repository of the same owner, such as `web`. It is not in any config.
    pub fn sibling(&self, last_part: &str) -> Self {
        let name = format!("{}/{last_part}", self.name.rsplit_once('/').unwrap().0);
        match &self.fake {
            Fake::GitHub(github, _) => Self::on_github(github.clone(), &name),
            Fake::GitLab(gitlab, _) => Self::on_gitlab(gitlab.clone(), &name),
        }
    }

    pub fn kind(&self) -> Kind {
        match self.fake {
            Fake::GitHub(..) => Kind::GitHub,
            Fake::GitLab(..) => Kind::GitLab,
        }
    }

    /// For what only GitLab has.
    #[track_caller]
    pub fn gitlab(&self) -> (&GitLab, &gitlab::Repo) {
        let Fake::GitLab(gitlab, repo) = &self.fake else { panic!("it is on GitHub") };
        (gitlab, repo)
    }

    pub fn api_url(&self) -> String {
        match &self.fake {
            Fake::GitHub(github, _) => github.api_url(),
            Fake::GitLab(gitlab, _) => gitlab.api_url(),
        }
    }

    pub fn token(&self) -> &'static str {
        self.pick(github::TOKEN, gitlab::TOKEN)
    }

    /// The token and the webhook's secret.
    pub fn env(&self) -> [(&'static str, &'static str); 2] {
        [
            (self.pick("GITHUB_TOKEN", "GITLAB_TOKEN"), self.token()),
            (self.pick("GITHUB_WEBHOOK_SECRET", "GITLAB_WEBHOOK_SECRET"), WEBHOOK_SECRET),
        ]
    }

    /// The forge's section of the config.
    pub fn config(&self) -> String {
        format!("[{}]\napi_url = \"{}\"", self.kind().key(), self.api_url())
    }

    /// The start of the repository's table.
    pub fn repo_config(&self) -> String {
        format!("[[repos]]\n{}name = \"{}\"", self.pick("", "forge = \"gitlab\"\n"), self.name)
    }

    /// For [`Server::on`] and [`Server::calls_to`].
    pub fn route(&self, route: Route) -> &'static str {
        match route {
            Route::Comment => self.pick("POST /comments", "POST /notes"),
            Route::Reply => self.pick("POST /replies", "POST /discussions/*/notes"),
            Route::React => self.pick("POST /reactions", "POST /award_emoji"),
            Route::AddLabel => self.pick("POST /labels", "PUT /issues/*"),
            Route::CloseIssue => self.pick("PATCH /issues/*", "PUT /issues/*"),
            Route::OpenPull => self.pick("POST /pulls", "POST /merge_requests"),
            Route::ReadPull => self.pick("GET /pulls/*", "GET /merge_requests/*"),
            Route::UpdatePull => self.pick("PATCH /pulls/*", "PUT /merge_requests/*"),
            Route::ListPullFiles => self.pick("GET /files", "GET /diffs"),
            Route::SetStatus => "POST /statuses/*",
        }
    }

    /// Every call gets a 401, until the fault is released.
    pub fn refuse_token(&self) -> Fault {
        let refusal = self
            .pick(GitHub::error(401, "Bad credentials"), GitLab::error(401, "401 Unauthorized"));
        self.on("*").always().answer(refusal)
    }

    pub fn set_page_cap(&self, items: usize) {
        match &self.fake {
            Fake::GitHub(github, _) => github.set_page_cap(items),
            Fake::GitLab(gitlab, _) => gitlab.set_page_cap(items),
        }
    }

    /// Puts a file on the default branch, as the API shows it.
    pub fn file(&self, path: &str, text: &str) {
        either!(self, repo => { repo.file(path, text); });
    }

    /// Serves this bare git repository over HTTPS, takes its branches from it, and merges there.
    pub fn attach(&self, bare: &Path) {
        either!(self, repo => { repo.attach(bare); });
    }

    /// Makes it a copy of a local git repository. Gives the folder of the bare copy.
    pub fn import(&self, source: &Path) -> PathBuf {
        either!(self, repo => repo.import(source))
    }

    /// The calls and faults of git, such as `GET /info/refs` and `POST /git-receive-pack`.
    pub fn git(&self) -> &Server {
        match &self.fake {
            Fake::GitHub(github, _) => github.git(),
            Fake::GitLab(gitlab, _) => gitlab.git(),
        }
    }

    /// From now on, CI would run on every branch.
    pub fn add_ci(&self) {
        if let Fake::GitLab(_, repo) = &self.fake {
            repo.set("builds_access_level", "enabled");
        }
        self.file(
            self.pick(".github/workflows/ci.yml", ".gitlab-ci.yml"),
            self.pick("on: push", "test: {script: make}"),
        );
    }

    /// Has write access, or is a Developer.
    pub fn writer(&self) -> Person {
        either!(self, repo => repo.writer().into())
    }

    /// May label, close and reopen, but has no write access.
    pub fn triager(&self) -> Person {
        either!(self, repo => repo.triager().into())
    }

    pub fn outsider(&self) -> Person {
        either!(self, repo => repo.outsider().into())
    }

    pub fn person(&self, login: &str) -> Person {
        either!(self, repo => repo.person(login).into())
    }

    /// Of the account that the token acts as.
    pub fn own_login(&self) -> &'static str {
        self.pick(github::TOKEN_LOGIN, gitlab::TOKEN_LOGIN)
    }

    #[track_caller]
    pub fn issue(&self, number: u64) -> Issue {
        either!(self, repo => issue!(repo.issue(number)))
    }

    pub fn edit_issue(&self, number: u64, title: &str, body: &str) {
        either!(self, repo => repo.edit(number, title, body));
    }

    /// Gives the address for an issue's text.
    pub fn upload(&self, picture: &[u8]) -> String {
        either!(self, repo => repo.upload(picture))
    }

    pub fn edit_comment(&self, id: u64, by: &str, body: &str) {
        either!(self, repo => repo.edit_comment(id, by, body));
    }

    pub fn make_public(&self) {
        match &self.fake {
            Fake::GitHub(_, repo) => _ = repo.make_public(),
            Fake::GitLab(_, repo) => _ = repo.set("visibility", "public"),
        }
    }

    /// One more commit on the default branch, which writes these paths and texts.
    pub fn move_base(&self, files: &[(&str, &str)]) {
        either!(self, repo => repo.add_branch(BASE, files));
    }

    pub fn delete_issue(&self, number: u64) {
        either!(self, repo => repo.delete(number));
    }

    /// To the sibling `elsewhere`.
    pub fn transfer_issue(&self, number: u64) {
        match &self.fake {
            Fake::GitHub(_, repo) => repo.transfer(number, &self.sibling("elsewhere").name),
            Fake::GitLab(_, repo) => repo.move_away(number),
        }
    }

    /// The issues that the product has created.
    pub fn created(&self) -> Vec<Issue> {
        either!(self, repo => repo.created().into_iter().map(|it| issue!(it)).collect())
    }

    /// Oldest first, whatever their state. On GitLab they are numbered apart from the issues.
    pub fn pulls(&self) -> Vec<Pull> {
        either!(self, repo => repo.pulls())
    }

    #[track_caller]
    pub fn pull(&self, number: u64) -> Pull {
        either!(self, repo => repo.pull(number))
    }

    /// The writer opens one, from a branch of the attached repository to the default one.
    pub fn open_pull(&self, title: &str, body: &str, branch: &str) -> u64 {
        match &self.fake {
            Fake::GitHub(_, repo) => repo.open_pull(Seed::new(title, body).by(WRITER), branch),
            Fake::GitLab(_, repo) => repo.writer().open_pull(title, body, branch).number,
        }
    }

    /// The same from a new branch, whose one commit writes these paths and texts.
    pub fn open_pull_changing(&self, title: &str, branch: &str, files: &[(&str, &str)]) -> u64 {
        either!(self, repo => repo.add_branch(branch, files));
        self.open_pull(title, "", branch)
    }

    /// As a person or a bot does.
    pub fn set_pull_body(&self, number: u64, body: &str) {
        either!(self, repo => repo.set_pull_body(number, body));
    }

    /// The latest of each name.
    pub fn statuses(&self, commit: &str) -> Vec<CommitStatus> {
        either!(self, repo => repo.statuses(commit))
    }

    /// As a person. On the default branch, that closes the issues that a closing keyword names.
    #[track_caller]
    pub fn merge(&self, number: u64) -> Delivery {
        either!(self, repo => repo.merge(number));
        either!(self, repo => repo.pull_changed(number).into())
    }

    #[track_caller]
    pub fn close_pull(&self, number: u64) -> Delivery {
        match &self.fake {
            Fake::GitHub(_, repo) => repo.close(number),
            Fake::GitLab(_, repo) => repo.close_pull(number),
        }
        either!(self, repo => repo.pull_changed(number).into())
    }

    /// Each line of the product's that GitLab took for a command. GitHub has none.
    pub fn quick_actions(&self) -> Vec<String> {
        match &self.fake {
            Fake::GitHub(..) => Vec::new(),
            Fake::GitLab(_, repo) => repo.quick_actions(),
        }
    }

    fn pick<T>(&self, on_github: T, on_gitlab: T) -> T {
        if self.kind() == Kind::GitHub { on_github } else { on_gitlab }
    }
}

impl Deref for Forge {
    type Target = Server;

    fn deref(&self) -> &Server {
        match &self.fake {
            Fake::GitHub(github, _) => github,
            Fake::GitLab(gitlab, _) => gitlab,
        }
    }
}
