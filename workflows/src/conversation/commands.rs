//! What code understands by itself. A mention is a command only if all of it fits, so that
//! "build the page above" and "help me with this" go to the model.

use tollgate_events::conversation::{CommandStep, Mention, Purpose};
use tollgate_events::errand::{Order, Task, When};

use super::command_steps::queue;
use super::proposals::find_target;
use super::tools::{Pair, Wanted, choose};
use super::{Command, Commands, Conversation, launch, proposals, repos, stop_answering};
use crate::{Context, Policy, RepoPolicy, Text, text};

#[derive(Debug)]
pub(super) enum ChatCommand {
    Help,
    ListWorkflows(Purpose),
    /// Each has the repository as it was typed, or nothing.
    Changelog(String),
    Review {
        repo: String,
        number: u64,
    },
    Build {
        repo: String,
        git_ref: String,
        targets: Vec<String>,
        inputs: Vec<Pair>,
    },
}

/// In a run's own thread, "amend the title" is a message like any other.
pub fn is_command_beside_a_run(text: &str, channel: &str, policy: &Policy) -> bool {
    let repos = Vec::from_iter(policy.repos.iter().filter(|it| it.is_open_to(channel)));
    parse(text, &repos)
        .is_some_and(|it| !matches!(it, ChatCommand::ListWorkflows(Purpose::Amend(_))))
}

pub(super) fn parse(text: &str, repos: &[&RepoPolicy]) -> Option<ChatCommand> {
    let text = text.trim().trim_start_matches([':', ',', '/']).trim_start();
    let bare = text.trim_end_matches(['.', '!', '?']).replace(['`', '*'], "");
    let typed =
        Vec::from_iter(bare.split([' ', '\t', '\n', '\u{a0}', ',']).filter(|it| !it.is_empty()));
    let lower = Vec::from_iter(typed.iter().map(|word| word.to_lowercase()));
    let is_repo = |word: &str| word.contains('/') || choose(word, repos).is_ok();
    Some(match Vec::from_iter(lower.iter().map(String::as_str))[..] {
        [] | ["help"] => ChatCommand::Help,
        ["status"] => ChatCommand::ListWorkflows(Purpose::Status),
        ["cancel" | "stop"] => ChatCommand::ListWorkflows(Purpose::Cancel),
        ["schedules"] | ["schedules", "list" | "remove"] => {
            ChatCommand::ListWorkflows(Purpose::Schedules)
        }
        ["schedules", "remove", id] => ChatCommand::ListWorkflows(Purpose::Unschedule(id.into())),
        ["amend", _, ..] => {
            let (_, wish) = text.split_once(|c: char| c.is_whitespace() || c == ',')?;
            ChatCommand::ListWorkflows(Purpose::Amend(wish.trim().into()))
        }
        ["changelog"] => ChatCommand::Changelog(String::new()),
        ["changelog", repo] if is_repo(repo) => ChatCommand::Changelog(repo.into()),
        ["review", "pr", pull] | ["review", pull] => {
            let (repo, number) = pull.rsplit_once(['#', '!']).unwrap_or(("", pull));
            let number = number.parse().ok().filter(|it| *it > 0)?;
            ChatCommand::Review { repo: repo.into(), number }
        }
        ["build", ..] => build(&typed[1..], repos)?,
        _ => return None,
    })
}

fn build(words: &[&str], repos: &[&RepoPolicy]) -> Option<ChatCommand> {
    let (mut repo, mut git_ref, mut targets, mut inputs) =
        <(String, String, Vec<_>, Vec<_>)>::default();
    let is_target = |word: &str| repos.iter().any(|repo| find_target(repo, word).is_some());
    for word in words {
        match word.split_once('=') {
            Some(("repo", name)) => repo = name.into(),
            Some(("ref", name)) => git_ref = name.into(),
            Some((name, value)) => inputs.push(Pair { name: name.into(), value: value.into() }),
            None if is_target(word) => targets.push(word.to_string()),
            None if ["and", "all"].contains(word) => {}
            None => return None,
        }
    }
    Some(ChatCommand::Build { repo, git_ref, targets, inputs })
}

pub(super) fn help(repos: &[&RepoPolicy], policy: &Policy) -> Text {
    let repo = |it: &&RepoPolicy| {
        let (repo, targets) = (Text::from(&it.repo.name), Text::commas(it.builds.keys()));
        if it.builds.is_empty() { repo } else { text!(help_repo_with_builds, repo, targets) }
    };
    let repos = text!(help_repos, repos = Text::commas(repos.iter().map(repo)));
    let free_text = policy.has_model.then(|| text!(help_free_text));
    Text::paragraphs([Some(text!(help_commands)), free_text, Some(repos)])
}

impl Conversation {
    pub(super) fn obey(
        &self,
        command: ChatCommand,
        mention: Mention,
        context: &Context,
    ) -> Commands {
        let open = repos(context);
        let step = |step| queue(&mention, step);
        let offer = |repo: &RepoPolicy, task| {
            let order = Order { task, when: When::Now };
            proposals::check(&order, repo, &mention, context)?;
            Ok(vec![launch(order, &repo.repo, &mention, context)])
        };
        let commands = match command {
            ChatCommand::Help => Ok(vec![Command::Tell(help(&open, context.policy))]),
            ChatCommand::ListWorkflows(Purpose::Cancel) if self.turn.is_some() => {
                Ok(stop_answering(text!(command_stopped_answering)))
            }
            ChatCommand::ListWorkflows(aim) => Ok(vec![step(CommandStep::ListWorkflows(aim))]),
            ChatCommand::Changelog(repo) => {
                choose(&repo, &open).map(|it| vec![step(CommandStep::FindTag(it.repo.clone()))])
            }
            ChatCommand::Review { repo, number } => {
                choose(&repo, &open).and_then(|repo| offer(repo, proposals::review(number)))
            }
            ChatCommand::Build { repo, git_ref, targets, inputs } => {
                builds(&repo, &git_ref, targets, &inputs, &open)
                    .and_then(|(repo, task)| offer(repo, task))
            }
        };
        commands.unwrap_or_else(|problem| vec![Command::Tell(problem)])
    }
}

/// With no target, all. An input goes to the targets that have it.
fn builds<'a>(
    repo: &str,
    git_ref: &str,
    mut targets: Vec<String>,
    inputs: &[Pair],
    open: &[&'a RepoPolicy],
) -> Result<(&'a RepoPolicy, Task), Text> {
    let has_them = |it: &&'a RepoPolicy| {
        !it.builds.is_empty() && targets.iter().all(|name| find_target(it, name).is_some())
    };
    let repo = match &Vec::from_iter(open.iter().copied().filter(has_them))[..] {
        [only] if repo.is_empty() => only,
        _ => choose(repo, open).map_err(|problem| problem.and(text!(command_add_repo)))?,
    };
    if targets.is_empty() {
        targets = repo.builds.keys().cloned().collect();
    }
    let takes = |target: &str, input: &Pair| {
        find_target(repo, target).is_some_and(|(_, it)| it.inputs.contains_key(&input.name))
    };
    let wanted = |target: &String| {
        let is_for_it =
            |it: &&Pair| takes(target, it) || !targets.iter().any(|other| takes(other, it));
        Wanted {
            target: target.clone(),
            inputs: inputs.iter().filter(is_for_it).cloned().collect(),
        }
    };
    Ok((repo, proposals::build(targets.iter().map(wanted).collect(), git_ref, repo)?))
}
