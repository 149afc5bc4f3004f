//! Pull requests as files: front matter, the description, our comments, a divider, and below it
//! what people ask for. A stored format.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tollgate_events::Digest;
use tollgate_events::forge::PullRef;
use tollgate_workflows::effect::{Concern, Fallible, NewPull, OpenedPull, PullState, State};
use tollgate_workflows::{Text, text};

use super::file_store::FileStore;
use super::front_matter::{self, InvalidFrontMatter};
use crate::forge::concerns;

const HOW_TO: &str = "\
> To accept this, merge its branch into its base. After a squash, set `state` above to \"merged\".
> To refuse it, set \"closed\". To ask for changes, write them at the end of this file and save.";
const DIVIDER: &str = "<!-- tollgate: ask for changes below this line -->";

#[derive(Clone)]
pub(super) struct PullFiles(pub(super) FileStore);

#[derive(Serialize, Deserialize)]
struct FrontMatter {
    #[serde(default)]
    title: String,
    state: String,
    #[serde(default)]
    draft: bool,
    branch: String,
    base: String,
    /// The branch's last commit when the pull request was opened.
    #[serde(default)]
    commit: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
}

pub(super) struct PullFile {
    at: PullRef,
    pub(super) title: String,
    /// This includes our comments.
    pub(super) description: String,
    pub(super) labels: Vec<String>,
    pub(super) draft: bool,
    pub(super) branch: String,
    pub(super) base: String,
    /// This is the last commit that was seen on the branch.
    pub(super) commit: String,
    pub(super) state: State,
    /// This is `None` if the divider is gone.
    requests: Option<String>,
}

impl PullFiles {
    pub(super) fn add(&self, pull: &NewPull) -> Fallible<OpenedPull> {
        let NewPull { title, body, branch, base, commit, draft } = pull.clone();
        let front = FrontMatter {
            title,
            state: "open".into(),
            draft,
            branch,
            base,
            commit,
            labels: Vec::new(),
        };
        let body = format!("{HOW_TO}\n\n{}\n\n{DIVIDER}", inert(&body));
        let number = self.0.add(&front_matter::join(&front, &body)?)?;
        // It may be left over from a deleted file that had this number.
        let _ = fs::remove_file(self.commit_path(number));
        Ok(OpenedPull { pull: self.at(number), draft })
    }

    pub(super) fn marked(&self, marker: &str) -> Fallible<Option<OpenedPull>> {
        let found = self.0.all()?.into_iter().find(|(_, file)| file.contains(marker));
        Ok(found.map(|(number, file)| OpenedPull {
            pull: self.at(number),
            draft: matches!(
                front_matter::split(&file),
                Ok(Some((FrontMatter { draft: true, .. }, _)))
            ),
        }))
    }

    pub(super) fn comment(&self, number: u64, body: &str) -> Fallible<()> {
        let comment = format!("---\n\n{}\n\n", inert(body));
        self.0.edit(number, |file| {
            Ok(match around_divider(file) {
                Some((ours, theirs)) => format!("{ours}{comment}{DIVIDER}\n{theirs}"),
                None => format!("{file}\n\n{comment}"),
            })
        })
    }

    pub(super) fn read(&self, number: u64) -> Fallible<PullFile> {
        let (file, at) = (self.0.read(number)?, self.at(number));
        let (FrontMatter { title, state, draft, branch, base, commit, labels }, body) =
            front_matter::split(&file)
                .and_then(|parts| parts.ok_or(InvalidFrontMatter(text!(local_no_front_matter))))
                .map_err(|problem| problem.of(&at.url))?;
        let state = match state.trim().to_lowercase().as_str() {
            "open" => State::Open,
            "merged" => State::Merged,
            "closed" => State::Closed,
            _ => return Err(InvalidFrontMatter(text!(local_bad_state)).of(&at.url)),
        };
        let commit = fs::read_to_string(self.commit_path(number)).unwrap_or(commit);
        let requests = around_divider(body).map(|(_, theirs)| theirs.to_owned());
        let ours = around_divider(body).map_or(body, |(ours, _)| ours);
        let description = ours.replacen(HOW_TO, "", 1).trim().to_owned();
        Ok(PullFile {
            at,
            title,
            description,
            labels,
            draft,
            branch,
            base,
            commit,
            state,
            requests,
        })
    }

    pub(super) fn set_merged(&self, number: u64) -> Fallible<()> {
        self.0.edit(number, |file| {
            front_matter::with_state(file, "merged")
                .map_err(|problem| problem.of(&self.0.url(number)))
        })
    }

    /// The commit is stored so that a merge is seen even if the branch is deleted right after it.
    /// It is kept out of the Markdown file, which somebody may have open in an editor.
    pub(super) fn remember(&self, number: u64, commit: &str) -> Fallible<()> {
        self.0.put(&self.commit_path(number), commit)
    }

    fn commit_path(&self, number: u64) -> PathBuf {
        self.0.folder.join(format!(".{number}.commit"))
    }

    fn at(&self, number: u64) -> PullRef {
        PullRef { number, url: self.0.url(number) }
    }
}

impl PullFile {
    pub(super) fn into_pull_state(self, seen: &[String]) -> Fallible<PullState> {
        let Self { at, branch, base, state, requests, .. } = self;
        let concerns = match (state, requests) {
            (State::Open, Some(requests)) => Vec::from_iter(new_request(&requests, seen)),
            (State::Open, None) => {
                let problem = text!(local_line_missing, line = Text::code(DIVIDER));
                return Err(InvalidFrontMatter(problem).of(&at.url));
            }
            _ => Vec::new(),
        };
        Ok(PullState {
            pull: at,
            branch: Some(branch),
            base,
            head: None,
            state,
            merge_commit: None,
            concerns,
        })
    }
}

/// An id names all the lines so far by their number and digest, so what was added after a round
/// can be told from what that round took up.
fn new_request(requests: &str, seen: &[String]) -> Option<Concern> {
    let lines: Vec<_> = requests.trim().lines().map(str::trim_end).collect();
    let id = |count: usize| {
        let digest = Digest::of(lines.get(..count)?.join("\n").as_str());
        Some(concerns::review_id(format!("{count}-{}", digest.short())))
    };
    let taken = |known: &String| {
        let count = known.rsplit('/').next()?.split('-').next()?.parse().ok()?;
        (id(count)? == *known).then_some(count)
    };
    let new = lines.get(seen.iter().filter_map(taken).max().unwrap_or(0)..)?;
    let title = text!(local_changes_requested);
    let concern = concerns::titled_review(id(lines.len())?, title, &new.join("\n"));
    (!new.is_empty()).then_some(concern)
}

fn around_divider(text: &str) -> Option<(&str, &str)> {
    let (place, _) = front_matter::lines(text).find(|(_, line)| *line == DIVIDER)?;
    Some((text.get(..place.start)?, text.get(place.end..)?))
}

/// With a divider in its description, an agent could ask itself for changes.
fn inert(text: &str) -> String {
    text.replace(DIVIDER, &DIVIDER.replace('<', "&lt;"))
}
