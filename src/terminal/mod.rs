//! The chat that needs no account: cards go to stdout, and answers come from stdin.

mod answer;
mod editor;
mod ending;
mod keyboard;
mod live;
mod offer;
mod show;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use anyhow::{Result, bail};
use tollgate_actors::Scope;
use tollgate_events::WorkflowId;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Person, Place, Realm, Status};
use tollgate_workflows::card::{Card, View};
use tollgate_workflows::delivery::Params;
use tollgate_workflows::delivery::RECHECK;
use tollgate_workflows::live::LiveProgress;
use tollgate_workflows::{Caller, text};

use crate::cli::Places;
use crate::config::{Config, variable};
use crate::host::{Ask, Client};
use crate::output::{Exit, note, print};
use answer::Reply;
use keyboard::{discard_typed_ahead, is_interactive, read_line};

pub(crate) use keyboard::interruption;
pub(crate) use offer::RepoIssue;

pub(crate) struct Terminal<'a> {
    pub(crate) config: &'a Config,
    pub(crate) client: Client<'a>,
    places: &'a Places,
    /// The workflow that the command is about.
    workflow: Option<WorkflowId>,
    /// How many notices of it and of each descendant have been shown.
    notices_shown: BTreeMap<WorkflowId, usize>,
    /// If so, stdout is for the result alone.
    pub(crate) prints_json: bool,
    /// Set once a request has ended with an issue.
    pub(crate) created_issue: Option<RepoIssue>,
    /// Set once a delivery has ended with a part of its issue left.
    pub(crate) rest: Option<(Repo, Params)>,
    /// The command goes on to deliver that issue, so nobody needs to be told how to.
    pub(crate) delivers_next: bool,
    /// A script's line that has been read, and is for the next gate.
    unused_line: Option<String>,
    live_shown: Option<LiveProgress>,
    has_offered_say: bool,
}

/// Between two looks at a workflow that goes on by itself at some time.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Whoever runs the command. What entitles them is that they can reach the data folder.
pub(crate) fn caller() -> Caller {
    let id = rustix::process::getuid().as_raw().to_string();
    let name = variable("USER").or(variable("LOGNAME")).unwrap_or_else(|| format!("user {id}"));
    Caller { person: Person { realm: Realm::Terminal, id, name }, groups: Vec::new() }
}

impl<'a> Terminal<'a> {
    pub(crate) fn new(config: &'a Config, places: &'a Places) -> Self {
        Self {
            config,
            client: Client::new(config, Scope::Terminal),
            places,
            workflow: None,
            notices_shown: BTreeMap::new(),
            prints_json: false,
            created_issue: None,
            rest: None,
            delivers_next: false,
            unused_line: None,
            live_shown: None,
            has_offered_say: false,
        }
    }

    /// Runs a workflow and answers its gates, until it or the input ends.
    pub(crate) async fn interact(&mut self, workflow: WorkflowId) -> Result<Exit> {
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
                self.show(show::card(card))?;
                note(show::choices(buttons, card.language));
                if buttons.choices.iter().any(|choice| choice.id == RECHECK) {
                    note(self.how_to_change_config(workflow));
                }
                shown = Some(card.clone());
            }
            let line = match self.unused_line.take() {
                Some(line) => Some(line),
                None => tokio::select! {
                    biased;
                    line = read_line("> ") => line?,
                    error = self.keep_going(workflow), if view.template.is_some() => return Err(error),
                },
            };
            let Some(line) = line else { return Ok(self.leave(&view)) };
            let reply = match self.say(&view, &line).await? {
                Some(reply) => reply,
                None => self.reply(buttons, &line).await?,
            };
            match reply {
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
                self.show(show::card(card))?;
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
        let Ok(View { notices, mut children, language, .. }) =
            self.client.ask(&Ask::View(workflow)).await
        else {
            return;
        };
        while let Some(child) = children.pop() {
            let view = self.client.ask::<View>(&Ask::View(child)).await;
            children.extend(view.into_iter().flat_map(|view| view.children));
            self.notices_shown.entry(child).or_default();
        }
        self.notices_shown.insert(workflow, notices.len());
        if let Some(last) = notices.last() {
            note(language.plain(&text!(terminal_earlier, text = last)));
        }
    }

    pub(crate) fn interrupted(&self) -> Exit {
        if let Some(workflow) = self.workflow {
            note(format!("\nNothing is lost. To go on: {}", self.command("resume", workflow)));
        }
        Exit::Interrupted
    }

    /// For the branches beside a gate, whose timers nothing else would fire.
    async fn keep_going(&mut self, workflow: WorkflowId) -> anyhow::Error {
        loop {
            tokio::time::sleep(5 * POLL_INTERVAL).await;
            if let Err(error) = self.run_tree(workflow).await {
                return error;
            }
        }
    }

    fn show(&self, text: String) -> io::Result<()> {
        if self.prints_json {
            note(text);
            return Ok(());
        }
        print(text)
    }

    /// Runs it with its children. Gives the view of the one that a person has to turn to, or else
    /// its own once it has ended.
    async fn settle(&mut self, workflow: WorkflowId) -> Result<View> {
        self.workflow = Some(workflow);
        let mut progress = None;
        loop {
            let mut tree = self.run_tree(workflow).await?;
            let asking = tree.iter().position(|view| !view.gates.is_empty() && !view.busy);
            let goes_on = |view: &View| view.busy || (view.sleeping && !view.has_ended());
            let has_news = tree.iter().skip(1).any(View::has_ended);
            let view = match (asking, tree.iter().rposition(goes_on)) {
                (Some(asking), _) => return Ok(tree.swap_remove(asking)),
                (None, Some(working)) => tree.swap_remove(working),
                (None, None) if has_news => tree.swap_remove(0),
                (None, None) if tree[0].has_ended() => {
                    self.finish_descendants().await;
                    return Ok(tree.swap_remove(0));
                }
                (None, None) => return Ok(tree.swap_remove(tree.len() - 1)),
            };
            if !view.busy {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            let View { trouble, place_in_line, step, language, .. } = &view;
            let now = match (trouble, place_in_line) {
                (Some(problem), _) => language.plain(&text!(terminal_trying_again, problem)),
                (None, Some(place)) => language.plain(&text!(terminal_in_line, place, step)),
                (None, None) => format!("{}…", language.plain(step)),
            };
            if progress.as_ref() != Some(&now) {
                note(progress.insert(now));
            }
            self.show_live(&view);
            self.take_typed_message(&view).await?;
        }
    }

    /// A parent forgets a child once it has told it to stop, but that one still has to tell its own,
    /// and without `serve` only this process would let it. Parents have the earlier ids.
    async fn finish_descendants(&mut self) {
        for workflow in Vec::from_iter(self.notices_shown.keys().copied()) {
            while self.client.ask::<View>(&Ask::Settle(workflow)).await.is_ok_and(|it| it.busy) {}
        }
    }

    /// Runs it and the descendants whose end it has not heard of, shows their new notices, and gives
    /// their views with its own first.
    async fn run_tree(&mut self, workflow: WorkflowId) -> Result<Vec<View>> {
        let (mut tree, mut left) = (Vec::new(), vec![workflow]);
        while let Some(workflow) = left.pop() {
            let view: View = self.client.ask(&Ask::Settle(workflow)).await?;
            if view.place != Place::Terminal {
                let place =
                    if let Place::Issue { .. } = view.place { "on an issue" } else { "in Slack" };
                bail!(
                    "That workflow was started {place}, and is decided there. {}",
                    view.thread_link.unwrap_or_default()
                );
            }
            let shown = self.notices_shown.insert(workflow, view.notices.len()).unwrap_or(0);
            for notice in view.notices.iter().skip(shown) {
                self.show(view.language.plain(notice))?;
            }
            left.extend(&view.children);
            tree.push(view);
        }
        Ok(tree)
    }
}
