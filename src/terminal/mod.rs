//! The chat that needs no account: cards go to stdout, and answers come from stdin.

mod answer;
mod editor;
mod show;

use std::io::{self, BufRead, IsTerminal};

use anyhow::{Context, Result, bail};
use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::oneshot;
use tollgate_actors::Scope;
use tollgate_events::WorkflowId;
use tollgate_events::run::{Person, Place, Realm, Status};
use tollgate_workflows::Caller;
use tollgate_workflows::card::{Card, View};
use tollgate_workflows::delivery::agent_for;
use tollgate_workflows::markdown::unescaped;
use tollgate_workflows::spec::CREATED_ISSUE;

use crate::cli::Places;
use crate::config::Config;
use crate::host::{Ask, Client};
use crate::output::{Exit, note, print, prompt};
use answer::Reply;

pub(crate) struct Terminal<'a> {
    pub(crate) config: &'a Config,
    pub(crate) client: Client<'a>,
    places: &'a Places,
    /// The workflow in hand.
    workflow: Option<WorkflowId>,
    notices_shown: usize,
}

/// Whoever runs the command. What entitles them is that they can reach the data folder.
pub(crate) fn caller() -> Caller {
    let id = rustix::process::getuid().as_raw().to_string();
    let name = ["USER", "LOGNAME"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|name| !name.is_empty()));
    let name = name.unwrap_or_else(|| format!("user {id}"));
    Caller { person: Person { realm: Realm::Terminal, id, name }, groups: Vec::new() }
}

impl<'a> Terminal<'a> {
    pub(crate) fn new(config: &'a Config, places: &'a Places) -> Self {
        Self {
            config,
            client: Client::new(config, Scope::Terminal),
            places,
            workflow: None,
            notices_shown: 0,
        }
    }

    /// Runs a workflow and answers its gates, until it or the input ends.
    pub(crate) async fn attend(&mut self, workflow: WorkflowId) -> Result<Exit> {
        let mut shown: Option<Card> = None;
        loop {
            let view = self.settle(workflow).await?;
            let Some((card, buttons)) =
                view.gates.iter().find_map(|card| Some((card, card.buttons.as_ref()?)))
            else {
                return self.finish(&view);
            };
            if shown.as_ref() != Some(card) {
                discard_typed_ahead();
                print(show::card(card))?;
                note(show::choices(buttons));
                shown = Some(card.clone());
            }
            let Some(line) = read_line("> ").await? else { return Ok(self.leave(&view)) };
            match self.reply(buttons, &line).await? {
                Reply::Taken | Reply::Blank => {}
                Reply::ForAnotherGate(hint) => note(hint),
                Reply::Refused(why) => {
                    note(why);
                    // The next line of a script was written for a draft that this one would have changed.
                    if !is_interactive() {
                        return Ok(self.leave(&view));
                    }
                }
            }
        }
    }

    /// Runs a workflow until it waits or ends, and reads no input.
    pub(crate) async fn watch(&mut self, workflow: WorkflowId) -> Result<Exit> {
        let view = self.settle(workflow).await?;
        match (view.gates.first(), view.status) {
            (None, _) => self.finish(&view),
            (Some(card), Status::Failed) => {
                print(show::card(card))?;
                Ok(self.leave(&view))
            }
            (Some(_), _) => {
                self.leave(&view);
                Ok(Exit::Success)
            }
        }
    }

    /// What was said before this command is no result of it, but may not have been seen.
    pub(crate) async fn recall(&mut self, workflow: WorkflowId) {
        // Whatever is wrong with the workflow, the command itself will say.
        let Ok(View { notices, .. }) = self.client.ask(&Ask::View(workflow)).await else { return };
        self.notices_shown = notices.len();
        if let Some(last) = notices.last() {
            note(format!("Earlier: {}", unescaped(last)));
        }
    }

    pub(crate) fn interrupted(&self) -> Exit {
        if let Some(workflow) = self.workflow {
            note(format!("\nNothing is lost. To go on: {}", self.command("resume", workflow)));
        }
        Exit::Interrupted
    }

    async fn settle(&mut self, workflow: WorkflowId) -> Result<View> {
        self.workflow = Some(workflow);
        let mut progress = None;
        loop {
            let view: View = self.client.ask(&Ask::Settle(workflow)).await?;
            if view.place != Place::Terminal {
                bail!(
                    "That workflow was started in Slack, and is decided there. {}",
                    view.thread_link.unwrap_or_default()
                );
            }
            view.notices
                .iter()
                .skip(self.notices_shown)
                .try_for_each(|notice| print(unescaped(notice)))?;
            self.notices_shown = view.notices.len();
            if !view.busy {
                return Ok(view);
            }
            let now = match (view.trouble, view.place_in_line) {
                (Some(trouble), _) => format!("{trouble} Trying again…"),
                (None, Some(place)) => format!("number {place} in line for {}…", view.step),
                (None, None) => format!("{}…", view.step),
            };
            if progress.as_ref() != Some(&now) {
                note(progress.insert(now));
            }
        }
    }

    fn finish(&self, view: &View) -> Result<Exit> {
        match &view.outcome {
            Some(outcome) => {
                print(format!("\n{outcome}:"))?;
                view.outcome_link.iter().try_for_each(print)?;
                if let Some(number) = outcome.strip_prefix(CREATED_ISSUE) {
                    print(self.way_on(number, view))?;
                }
                print(format!(
                    "\nNext, see how it came about: {}",
                    self.command("replay", view.id)
                ))?;
            }
            None if view.status == Status::Waiting => print(format!(
                "\nA person merges it. `tollgate serve` follows it by itself; without that, look for news with: {}",
                self.command("resume", view.id)
            ))?,
            None => print("Cancelled.")?,
        }
        Ok(Exit::Success)
    }

    fn way_on(&self, issue: &str, view: &View) -> String {
        let Some(repo) = &view.repo else { return String::new() };
        let deliver = self.command_with(&["deliver", issue, "--repo", &repo.name]);
        match agent_for(None, repo, &Place::Terminal, &self.config.policy) {
            Ok(_) => format!("\nTo have it implemented: {deliver}"),
            Err(_) => format!(
                "\nTo have it implemented, install Claude Code or Codex, and run: {deliver} --agent claude"
            ),
        }
    }

    fn leave(&self, view: &View) -> Exit {
        note(format!(
            "It is waiting for a decision. To go on: {}",
            self.command("resume", view.id)
        ));
        if view.status == Status::Failed { Exit::Failure } else { Exit::Waiting }
    }

    fn command(&self, name: &str, workflow: WorkflowId) -> String {
        self.command_with(&[name, &workflow.to_string()])
    }

    /// A command to paste, which finds the same config and data.
    fn command_with(&self, arguments: &[&str]) -> String {
        let mut words = vec![
            std::env::args_os()
                .next()
                .map_or("tollgate".into(), |program| program.to_string_lossy().into_owned()),
        ];
        words.extend(arguments.iter().map(ToString::to_string));
        for (flag, path) in [("--config", &self.places.config), ("--data", &self.places.data)] {
            words.extend(path.iter().flat_map(|path| [flag.into(), path.display().to_string()]));
        }
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

/// What was typed or pasted before a card was shown is no answer to it.
fn discard_typed_ahead() {
    if is_interactive() {
        if rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0) {
            note("What you typed ahead was ignored: it came before this question.");
        }
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    }
}

/// Waits for Ctrl-C, unless that is meant for an editor.
pub(crate) async fn interruption() {
    while tokio::signal::ctrl_c().await.is_ok() && editor::is_open() {}
}

fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

/// `None` at the end of the input. It reads only when asked, so that an editor can have stdin.
async fn read_line(asking: &str) -> Result<Option<String>> {
    if is_interactive() {
        prompt(asking);
    }
    let (sender, line) = oneshot::channel();
    std::thread::spawn(move || {
        let mut line = String::new();
        sender.send(
            io::stdin().lock().read_line(&mut line).map(|length| (length > 0).then_some(line)),
        )
    });
    line.await?.context("The workflow is still waiting, since the input cannot be read")
}
