//! Pull requests as files: front matter, the description, our comments, a divider, and below it
//! what people ask for. A stored format.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tollgate_events::forge::PullRef;
use tollgate_events::run::{Person, Realm};
use tollgate_events::{Digest, Timestamp};
use tollgate_workflows::effect::{
    Concern, Fallible, NewPull, OpenedPull, PullState, Remark, ReviewThread, SetStatus, State,
    UpdatePull,
};
use tollgate_workflows::{Language, Text, text};

use super::file_store::FileStore;
use super::front_matter::{self, InvalidFrontMatter};
use crate::forge::items::has_marker;
use crate::forge::{concerns, receipts, statuses};

const DIVIDER: &str = "<!-- tollgate: ask for changes below this line -->";
/// This keeps a file well below the size up to which it is read.
const MAX_DESCRIPTION_CHARS: usize = 1_000_000;
const MAX_STATUS_CHARS: usize = 255;

#[derive(Clone)]
pub(super) struct PullFiles(pub(super) FileStore);

#[derive(Serialize, Deserialize)]
pub(super) struct FrontMatter {
    #[serde(default)]
    pub(super) title: String,
    state: String,
    #[serde(default)]
    pub(super) draft: bool,
    pub(super) branch: String,
    pub(super) base: String,
    /// In the file, this is the branch's last commit when the pull request was opened. Reading puts
    /// the last commit that was seen on the branch in its place.
    #[serde(default)]
    pub(super) commit: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) labels: Vec<String>,
}

pub(super) struct PullFile {
    at: PullRef,
    pub(super) front: FrontMatter,
    /// This includes our comments.
    pub(super) description: String,
    pub(super) state: State,
    /// This is `None` if the divider is gone.
    requests: Option<String>,
}

impl PullFiles {
    pub(super) fn add(&self, pull: &NewPull) -> Fallible<OpenedPull> {
        let NewPull { title, body, branch, base, commit, draft, language } = pull.clone();
        let (state, labels) = ("open".into(), Vec::new());
        let front = FrontMatter { title, state, draft, branch, base, commit, labels };
        let body = format!("{}\n\n{}\n\n{DIVIDER}", how_to(language), inert(&body));
        let number = self.0.add(&front_matter::join(&front, &body)?)?;
        // It may be left over from a deleted file that had this number.
        let _ = fs::remove_file(self.commit_path(number));
        Ok(OpenedPull { pull: self.at(number), draft })
    }

    pub(super) fn marked(&self, marker: &str) -> Fallible<Option<OpenedPull>> {
        let found = self.0.all()?.into_iter().find(|(_, file)| file.contains(marker));
        let Some((number, file)) = found else { return Ok(None) };
        let parts = front_matter::split::<FrontMatter>(&file).ok().flatten();
        let draft = parts.is_some_and(|(front, _)| front.draft);
        Ok(Some(OpenedPull { pull: self.at(number), draft }))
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

    /// The description ends with its marker. The comments below that can hold receipts too.
    pub(super) fn update(&self, call: &UpdatePull) -> Fallible<()> {
        self.0.edit(call.number, |file| {
            let ours = around_divider(file).map_or(file, |(ours, _)| ours);
            let marker = front_matter::lines(ours).find(|(_, line)| has_marker(line));
            let end = marker.map_or(ours.len(), |(place, _)| place.end);
            let (description, rest) = file.split_at_checked(end).unwrap_or((file, ""));
            let new = receipts::updated(description, call, MAX_DESCRIPTION_CHARS)?;
            Ok(format!("{}{rest}", new.as_deref().unwrap_or(description)))
        })
    }

    /// Records it in the latest open pull request from its branch, if there is one. It names its
    /// commit, since the branch can move on.
    pub(super) fn set_status(&self, status: &SetStatus) -> Fallible<()> {
        let is_it =
            |file: PullFile| file.state == State::Open && file.front.branch == status.branch;
        let found = self.0.listed()?.into_iter().rfind(|it| self.read(*it).is_ok_and(is_it));
        let Some(number) = found else { return Ok(()) };
        let mut proof = toml::Table::new();
        proof.insert("commit".into(), status.commit.as_str().into());
        proof.insert("passed".into(), status.passed.into());
        proof.insert("description".into(), statuses::description(status, MAX_STATUS_CHARS).into());
        proof.extend(statuses::link(status).map(|link| ("url".into(), link.into())));
        self.0.edit_front_matter(number, |file| front_matter::with(file, "proof", proof.into()))
    }

    pub(super) fn read(&self, number: u64) -> Fallible<PullFile> {
        let (file, at) = (self.0.read(number)?, self.at(number));
        let (mut front, body) = front_matter::split::<FrontMatter>(&file)
            .and_then(|parts| parts.ok_or(InvalidFrontMatter(text!(local_no_front_matter))))
            .map_err(|problem| problem.of(&at.url))?;
        let state = match front.state.trim().to_lowercase().as_str() {
            "open" => State::Open,
            "merged" => State::Merged,
            "closed" => State::Closed,
            _ => return Err(InvalidFrontMatter(text!(local_bad_state)).of(&at.url)),
        };
        front.commit = fs::read_to_string(self.commit_path(number)).unwrap_or(front.commit);
        let requests = around_divider(body).map(|(_, theirs)| theirs.to_owned());
        let ours = around_divider(body).map_or(body, |(ours, _)| ours);
        let description =
            Language::all().fold(ours.to_owned(), |text, it| text.replacen(&how_to(it), "", 1));
        let description = description.trim().to_owned();
        Ok(PullFile { at, front, description, state, requests })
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
        let Self { at: pull, front: FrontMatter { branch, base, .. }, state, requests, .. } = self;
        let concerns = match (state, requests) {
            (State::Open | State::Merged, Some(requests)) => {
                Vec::from_iter(new_request(&requests, seen))
            }
            (State::Open, None) => {
                let problem = text!(local_line_missing, line = Text::code(DIVIDER));
                return Err(InvalidFrontMatter(problem).of(&pull.url));
            }
            (State::Closed | State::Merged, _) => Vec::new(),
        };
        let (branch, status) = (Some(branch), Default::default());
        let thread = |it: &Concern| ReviewThread {
            id: None,
            text: it.details.clone(),
            unanswered: Vec::new(),
        };
        let threads = concerns.iter().map(thread).collect();
        Ok(PullState {
            pull,
            branch,
            base,
            head: None,
            state,
            merge_commit: None,
            concerns,
            threads,
            status,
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
    let by = Person { realm: Realm::Terminal, id: String::new(), name: "The reviewer".into() };
    let remark = Remark { by, at: Timestamp(0), is_addressed: false, thread: None };
    let concern = concerns::of_remark(id(lines.len())?, remark, title, &new.join("\n"));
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

fn how_to(language: Language) -> String {
    language.markdown(&text!(local_pull_how_to))
}
