//! From what a model or a command asks for to an order that an errand can show.

use std::collections::BTreeMap;
use std::time::Duration;

use tollgate_events::conversation::{ConversationEvent as Event, Line, Mention};
use tollgate_events::errand::{Build, Order, Task, When};
use tollgate_events::spec::RequestKind;

use super::exchange::retold;
use super::tools::{Kind, Pair, Schedule, ToolRequest, Wanted, choose};
use super::{BuildTarget, Conversation, links, repos};
use crate::markdown::{clip, end_of, one_line, visible};
use crate::policy::is_direct;
use crate::times::{self, Times};
use crate::{Context, CorePolicy, RepoPolicy, Text, english, errand, text};

const MAX_IN_A_TURN: usize = 4;
const MAX_BUILDS: usize = 10;
const MAX_TEXT_CHARS: usize = 20_000;
const MAX_THREAD_CHARS: usize = 40_000;
/// The latest that have been read.
const MAX_SOURCES: usize = 5;
const MIN_INTERVAL: Duration = Duration::from_mins(10);
const REVIEW: &str = "pr_review";

impl Conversation {
    /// The error is for the model. `earlier` counts the proposals before it in the same reply.
    pub(super) fn propose(
        &self,
        request: ToolRequest,
        earlier: usize,
        asker: &Mention,
        context: &Context,
    ) -> Result<Event, Text> {
        if earlier >= MAX_IN_A_TURN {
            return Err(format!("One turn can propose {MAX_IN_A_TURN} things.").into());
        }
        let (open, now) = (repos(context), Schedule::default());
        let (repo, task, schedule) = match request {
            ToolRequest::ProposeChange { repo, kind, title, task, builds } => {
                let repo = choose(&repo, &open)?;
                let (title, text) = worded(&title, &task)?;
                let (kind, builds) = (kind.into(), resolve(builds, repo)?);
                let context = self.background(context);
                (repo, Task::Change { kind, title, text, context, builds }, now)
            }
            ToolRequest::ProposeBuilds { repo, builds, git_ref, schedule } => {
                let repo = choose(&repo, &open)?;
                (repo, build(builds, &git_ref, repo)?, schedule)
            }
            ToolRequest::ProposePipeline { repo, name, inputs, schedule } => {
                let inputs = inputs.into_iter().map(|it| (it.name, visible(&it.value))).collect();
                let task = Task::Pipeline { name: name.trim().into(), inputs };
                (choose(&repo, &open)?, task, schedule)
            }
            ToolRequest::ProposeDelivery { issue: 0, .. } => {
                return Err("No issue has the number 0.".into());
            }
            ToolRequest::ProposeDelivery { repo, issue } => {
                (choose(&repo, &open)?, Task::Delivery { issue }, now)
            }
            ToolRequest::ProposeReview { repo, number } => {
                (choose(&repo, &open)?, review(number), now)
            }
            ToolRequest::ProposeIssue { repo, kind, title, text } => {
                let (title, text) = worded(&title, &text)?;
                (choose(&repo, &open)?, Task::Issue { kind: kind.into(), title, text }, now)
            }
            _ => return Err("That proposes nothing.".into()),
        };
        let order = Order { task, when: when(schedule, context)? };
        check(&order, repo, asker, context)?;
        Ok(Event::Proposed { repo: repo.repo.clone(), order })
    }

    /// What people and the model have said, and the pages and designs that were read.
    fn background(&self, context: &Context) -> Vec<(String, String)> {
        let said = self.main.lines.iter().filter(|line| match line {
            Line::User { .. } => true,
            Line::Model { calls, .. } => calls.is_empty(),
            Line::Result { .. } => false,
        });
        let name = context.language().plain(&text!(this_thread));
        let thread = (name, end_of(&retold(said), MAX_THREAD_CHARS));
        let read = self.sources.iter().rev().filter(|source| !source.text.is_empty());
        let read = read
            .take(MAX_SOURCES)
            .map(|it| (format!("{} ({})", it.title, links::address(&it.at)), it.text.clone()));
        [thread].into_iter().chain(read).collect()
    }
}

/// Why its card would lead nowhere, if it would.
pub(super) fn check(
    order: &Order,
    repo: &RepoPolicy,
    asker: &Mention,
    context: &Context,
) -> Result<(), Text> {
    errand::check(order, &repo.repo, context).map_err(|refusal| refusal.text())?;
    if let Task::Pipeline { name, .. } = &order.task
        && !context.policy.has_model
        && context.policy.pipelines.find(name)?.template.needs_model()
    {
        return Err(text!(proposal_needs_model, name));
    }
    let is_private = context.thread.is_some_and(|thread| is_direct(&thread.channel));
    if is_private && !context.policy.is_approver(&repo.repo, &asker.by, &asker.groups) {
        return Err(text!(proposal_in_private, repo = &repo.repo.name));
    }
    Ok(())
}

pub(super) fn review(number: u64) -> Task {
    Task::Pipeline { name: REVIEW.into(), inputs: [("number".into(), number.to_string())].into() }
}

pub(super) fn build(wanted: Vec<Wanted>, git_ref: &str, repo: &RepoPolicy) -> Result<Task, Text> {
    let git_ref = Some(git_ref.trim()).filter(|it| !it.is_empty()).map(|it| clip(it, 250));
    match resolve(wanted, repo)? {
        _ if repo.builds.is_empty() => Err(targets(repo)),
        builds if builds.is_empty() => Err(text!(target_missing).and(targets(repo))),
        builds => Ok(Task::Build { git_ref, checked: None, builds }),
    }
}

fn targets(RepoPolicy { repo, builds, .. }: &RepoPolicy) -> Text {
    match builds.is_empty() {
        true => text!(targets_none, repo = &repo.name),
        false => text!(targets_all, repo = &repo.name, all = Text::commas(builds.keys())),
    }
}

/// It comes with its name as the config spells it.
pub(super) fn find_target<'a>(
    repo: &'a RepoPolicy,
    name: &str,
) -> Option<(&'a String, &'a BuildTarget)> {
    repo.builds.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
}

/// Only what the config allows, with every input filled in, and each build once.
fn resolve(wanted: Vec<Wanted>, repo: &RepoPolicy) -> Result<Vec<Build>, Text> {
    let mut builds = Vec::new();
    for Wanted { target, inputs: given } in wanted {
        let unknown = || text!(target_unknown, name = clip(&target, 60)).and(targets(repo));
        let (name, settings) = find_target(repo, target.trim()).ok_or_else(unknown)?;
        let usual = settings
            .inputs
            .iter()
            .filter_map(|(name, it)| Some((name.clone(), it.first()?.clone())));
        let mut inputs = BTreeMap::from_iter(usual);
        for Pair { name: input, value } in given {
            match settings.inputs.get(&input) {
                Some(allowed) if allowed.contains(&value) => drop(inputs.insert(input, value)),
                Some(allowed) => {
                    return Err(text!(target_bad_value, input, name, all = Text::commas(allowed)));
                }
                None => return Err(text!(target_no_such_input, name, input = clip(&input, 60))),
            }
        }
        let build = Build { target: name.clone(), workflow: settings.workflow.clone(), inputs };
        builds.extend(Some(build).filter(|build| !builds.contains(build)));
        if builds.len() > MAX_BUILDS {
            return Err(text!(targets_too_many, limit = MAX_BUILDS));
        }
    }
    Ok(builds)
}

fn worded(title: &str, text: &str) -> Result<(String, String), Text> {
    let (title, text) = (clip(&one_line(title), 120), visible(text.trim()));
    if title.is_empty() || text.is_empty() || text.chars().nth(MAX_TEXT_CHARS).is_some() {
        return Err(
            format!("It needs a title, and a text of up to {MAX_TEXT_CHARS} characters.").into()
        );
    }
    Ok((title, text))
}

fn when(Schedule { at, cron, zone }: Schedule, context: &Context) -> Result<When, Text> {
    let zone = zone.trim().to_owned();
    match (at.trim(), cron.trim()) {
        ("", "") => Ok(When::Now),
        (at, "") => match times::read_local(at, &zone)? {
            time if time > context.now => Ok(When::At { time, zone }),
            _ => {
                Err(format!("That is past. It is {}.", english(&times::local(context.now, &zone)))
                    .into())
            }
        },
        ("", pattern) => {
            let times = Times::cron(pattern, &zone).map_err(|(_, problem)| problem)?;
            let coming = std::iter::successors(times.next(context.now), |time| times.next(*time));
            match Vec::from_iter(coming.take(100)) {
                none if none.is_empty() => Err("`cron` matches no future date.".into()),
                coming if coming.windows(2).any(|it| it[1].since(it[0]) < MIN_INTERVAL) => {
                    Err("Runs have to be ten minutes apart or more.".into())
                }
                _ => Ok(When::Cron { pattern: one_line(pattern), zone }),
            }
        }
        _ => Err("Give `at` or `cron`, not both.".into()),
    }
}

impl From<Kind> for RequestKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Feat => Self::Feat,
            Kind::Fix => Self::Fix,
            Kind::Refactor => Self::Refactor,
        }
    }
}
