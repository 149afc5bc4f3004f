//! The tools that only read: the call that each stands for, and what the model gets of it.

use serde_json::json;
use tollgate_events::conversation::{ConversationEvent as Event, Source, SourceRef};
use tollgate_events::forge::Repo;

use super::exchange::within;
use super::tools::{ToolRequest, choose};
use super::{Activity, Command, Commands, Conversation, links, repos};
use crate::effect::{
    Call, FindSimilar, HistoryFilter, IssueAction, IssueHistory, List, ListFiles, Listed, PullView,
    Query, ReadDesign, ReadFile, ReadHistory, ReadPage, Reading, SearchCode, SearchPages, ViewPull,
};
use crate::markdown::{as_shown, clip, one_line, visible};
use crate::{Context, Policy, Text, english, text};

const MAX_FOUND: usize = 15;
const MAX_DIFF_CHARS: usize = 50_000;
/// How much of a page or a design is kept for a coding agent.
const MAX_SOURCE_BYTES: usize = 100_000;

/// It gives what was read, or why nothing was.
type Read = crate::Activity<'static, Policy, Result<Reading, Text>>;

impl ToolRequest {
    /// Why a read cannot be made, for the model.
    pub(super) fn check_read(&self, context: &Context) -> Result<(), String> {
        match self {
            Self::SearchCode { repo, .. } if repo.trim().is_empty() => Ok(()),
            Self::SearchCode { repo, .. }
            | Self::ListFiles { repo, .. }
            | Self::ReadFile { repo, .. }
            | Self::SearchIssues { repo, .. }
            | Self::ReadIssue { repo, .. }
            | Self::SearchPulls { repo, .. }
            | Self::ReadPull { repo, .. } => {
                choose(repo, &repos(context)).map(drop).map_err(|problem| english(&problem))
            }
            Self::ReadFigma { .. } if self.source().is_none() => Err(
                "That is no link to a Figma frame. Ask for the one that “Copy link to selection” gives.".into(),
            ),
            Self::ReadNotion { .. } if self.source().is_none() => {
                Err("That is no link to a Notion page, and no other can be opened.".into())
            }
            _ => Ok(()),
        }
    }

    fn into_read(self) -> Option<Read> {
        Some(match self {
            Self::SearchCode { repo, pattern, path } => read(
                move |context| {
                    let repos = match repo.trim() {
                        "" => repos(context).iter().map(|it| it.repo.clone()).collect(),
                        name => vec![open_repo(name, context)?],
                    };
                    Some(SearchCode { repos, pattern, path })
                },
                |reading| reading,
            ),
            Self::ListFiles { repo, path } => {
                read_in(repo, |repo| ListFiles { repo, path }, |it| it)
            }
            Self::ReadFile { repo, path, first_line } => {
                read_in(repo, move |repo| ReadFile { repo, path, from: first_line.max(1) }, |it| it)
            }
            Self::SearchIssues { repo, words } => read_in(
                repo,
                |repo| FindSimilar { repo, title: words, body: String::new(), limit: MAX_FOUND },
                |found| lines(found.iter().map(|it| json!(it))),
            ),
            Self::ReadIssue { repo, number } => {
                let filter = HistoryFilter { labels: Vec::new(), keywords: vec![String::new()] };
                read_in(repo, move |repo| ReadHistory { repo, number, filter }, issue_with_comments)
            }
            Self::SearchPulls { repo, words } => {
                let query =
                    Query { pulls: true, state: None, labels: Vec::new(), since: None, limit: 200 };
                read_in(repo, |repo| List { repo, query }, move |all| pulls_with(&words, all))
            }
            Self::ReadPull { repo, number } => {
                let call = move |repo| ViewPull { repo, number, max_diff_chars: MAX_DIFF_CHARS };
                read_in(repo, call, pull_with_diff)
            }
            Self::SearchNotion { words } => read(|_| Some(SearchPages { words }), |it| it),
            Self::ReadNotion { .. } | Self::ReadFigma { .. } => match self.source()? {
                SourceRef::Page(id) => read(|_| Some(ReadPage { id }), |it| it),
                SourceRef::Design { file, node } => {
                    read(|_| Some(ReadDesign { file, node }), |it| it)
                }
            },
            Self::Explore { .. }
            | Self::ProposeChange { .. }
            | Self::ProposeBuilds { .. }
            | Self::ProposePipeline { .. }
            | Self::PassOn { .. }
            | Self::ProposeDelivery { .. }
            | Self::ProposeReview { .. }
            | Self::ProposeIssue { .. } => return None,
        })
    }

    fn source(&self) -> Option<SourceRef> {
        let is_page = |source: &SourceRef| matches!(source, SourceRef::Page(_));
        match self {
            Self::ReadNotion { link } if !link.contains('/') => links::page(link),
            Self::ReadNotion { link } => links::find(link).find(is_page),
            Self::ReadFigma { link } => links::find(link).find(|source| !is_page(source)),
            _ => None,
        }
    }
}

/// No repository but the channel's gets past this.
fn open_repo(name: &str, context: &Context) -> Option<Repo> {
    Some(choose(name, &repos(context)).ok()?.repo.clone())
}

fn read<C: Call>(
    call: impl FnOnce(&Context) -> Option<C> + 'static,
    present: impl FnOnce(C::Output) -> Reading + 'static,
) -> Read {
    Read::new(call, |output, _| Ok(Ok(present(output))))
        .on_failure(|it, _| Some(Err(it.failure.message)))
}

fn read_in<C: Call>(
    repo: String,
    call: impl FnOnce(Repo) -> C + 'static,
    present: impl FnOnce(C::Output) -> Reading + 'static,
) -> Read {
    read(move |context| open_repo(&repo, context).map(call), present)
}

fn issue_with_comments(history: Option<IssueHistory>) -> Reading {
    let Some(IssueHistory { issue, events, .. }) = history else {
        return plain("There is no such issue. It may be a pull request.".into());
    };
    let (title, body) = (issue.title, as_shown(&issue.body));
    let issue = json!({ "url": issue.at.url, "title": title, "open": issue.open, "labels": issue.labels, "body": body });
    let comments = events.iter().filter_map(|event| {
        let IssueAction::Commented(text) = &event.action else { return None };
        Some(json!({ "by": event.by, "comment": as_shown(text) }))
    });
    lines([issue].into_iter().chain(comments))
}

fn pulls_with(words: &str, all: Vec<Listed>) -> Reading {
    let words = words.to_lowercase();
    let has_them = |it: &Listed| {
        let all = json!([it.title, it.body, it.author, it.branch, it.state]).to_string();
        words.split_whitespace().all(|word| all.to_lowercase().contains(word))
    };
    let brief = |it: Listed| json!(Listed { body: clip(&as_shown(&it.body), 300), ..it });
    lines(all.into_iter().filter(has_them).take(MAX_FOUND).map(brief))
}

fn pull_with_diff(PullView { pull, files, diff, truncated }: PullView) -> Reading {
    let mut head = json!(Listed { body: as_shown(&pull.body), ..pull });
    (head["files"], head["truncated"]) = (json!(files), json!(truncated));
    plain(format!("{head}\n\n{diff}"))
}

fn lines(values: impl Iterator<Item = serde_json::Value>) -> Reading {
    plain(values.map(|value| format!("{value}\n")).collect())
}

fn plain(text: String) -> Reading {
    Reading { text, ..Reading::default() }
}

impl Conversation {
    pub(super) fn read(&self, explorer: Option<u32>, call: u32) -> Option<Activity<'_>> {
        let read = self.request(explorer, call)?.into_read()?;
        Some(read.map(move |reading, context| self.on_read(explorer, call, reading, context)))
    }

    fn request(&self, explorer: Option<u32>, call: u32) -> Option<ToolRequest> {
        ToolRequest::parse_again(self.exchange(explorer)?.calls().get(call as usize)?)
    }

    fn on_read(
        &self,
        explorer: Option<u32>,
        call: u32,
        reading: Result<Reading, Text>,
        context: &Context,
    ) -> Commands {
        let request = self.request(explorer, call);
        let source = request.as_ref().and_then(ToolRequest::source);
        let events = match reading {
            Ok(Reading { title, text, picture, files }) => {
                let text = visible(&text);
                let noted = source.map(|at| {
                    let (title, text) =
                        (clip(&one_line(&title), 200), within(&text, MAX_SOURCE_BYTES));
                    Event::SourceNoted { source: Source { at, title, text } }
                });
                let text = self.fitted(explorer, &text, context);
                [noted, Some(Event::Returned { explorer, call, text, picture, files })]
            }
            // People hear of it whatever the model makes of it. A wrong path is the model's own affair.
            Err(cause) => {
                let what = match source {
                    Some(at @ SourceRef::Page(_)) => {
                        Some(Text::link(text!(unread_page), links::address(&at)))
                    }
                    Some(at) => Some(Text::link(text!(unread_design), links::address(&at))),
                    None => matches!(request, Some(ToolRequest::SearchNotion { .. }))
                        .then(|| text!(unread_pages)),
                };
                let failed = self.failed(explorer, call, &cause, context);
                let remark = what.map(|what| Event::Remarked { text: text!(unread, what, cause) });
                [remark, Some(failed)]
            }
        };
        events.into_iter().flatten().map(Command::Record).collect()
    }
}
