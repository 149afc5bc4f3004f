//! The rules of the `conversation` workflow, and the steps that its stories are told in.

mod commands;
mod context;
mod instructions;
mod proposing;
mod reading;
mod turns;

use serde_json::{Value, json};
use tollgate_events::conversation::{Line, Mention, ToolCall};
use tollgate_events::errand::{Order, Task, When};
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_events::run::{FailureKind, Status};

use super::steps::*;
use super::story::{Step, Story, given, id, posted};
use crate::effect::*;
use crate::{Input, RepoPolicy, conversation, step_of};

/// C1 has acme/shop and acme/web, and only C2 has acme/vault.
fn set_up() -> Step {
    let more = setting(|story| {
        for (name, channel) in [("acme/web", "C1"), ("acme/vault", "C2")] {
            let repo = Repo { forge: ForgeKind::Github, name: name.into() };
            story
                .policy
                .repos
                .push(RepoPolicy { channels: vec![channel.into()], ..RepoPolicy::new(repo) });
        }
        for repo in &mut story.policy.repos {
            repo.code_url = Some(format!("https://forge.test/{}/blob", repo.repo.name));
        }
        (story.policy.assistant.has_pages, story.policy.assistant.has_designs) = (true, true);
    });
    all([equipped(), more])
}

fn message(number: u32) -> String {
    format!("{number:04}")
}

/// It has no reaction yet.
fn written(by: User, number: u32, text: &str) -> Step {
    let (message, groups) = (message(number), by.caller().groups);
    let mention = Mention { message, by: by.person(), groups, text: text.into(), host: None };
    Box::new(|story| {
        story.send(match story.run.place() {
            None => Input::Start(conversation::open(posted(0), mention, &story.policy)),
            Some(_) => conversation::signal(mention),
        })
    })
}

fn reactions() -> Step {
    Box::new(|story| {
        while let Some(key) = story.running_key(|key| step_of(key).ends_with("mark")) {
            done(&key, ())(story)?;
        }
        Ok(())
    })
}

/// Few stories are about the repositories' instructions, so those that are being read are empty.
fn no_instructions() -> Step {
    Box::new(|story| {
        while let Some(key) = story.running_key(|key| step_of(key) == "instructions") {
            done(&key, String::new())(story)?;
        }
        Ok(())
    })
}

fn mention(number: u32, text: &str) -> Step {
    all([written(REQUESTER, number, text), reactions(), no_instructions()])
}

/// The first running work of this step gives this.
fn gives(step: &'static str, output: impl OutputValue) -> Step {
    all([
        Box::new(move |story: &mut Story| done(&story.key(step), output)(story)) as Step,
        reactions(),
        no_instructions(),
    ])
}

fn breaks(step: &'static str, kind: FailureKind) -> Step {
    Box::new(move |story| given_up(&story.key(step), kind)(story))
}

fn said(number: u32, text: &str) -> ThreadMessage {
    ThreadMessage {
        id: message(number),
        author: "Mina".into(),
        text: text.into(),
        ..ThreadMessage::default()
    }
}

fn thread(messages: Vec<ThreadMessage>) -> Step {
    all([no_instructions(), gives("thread", Transcript { messages, ..Transcript::default() })])
}

/// Up to the first call of the model.
fn asked(number: u32, text: &str) -> Step {
    all([mention(number, text), thread(vec![said(number, text)])])
}

fn thinking() -> Step {
    all([set_up(), asked(1, "Why?")])
}

/// Like some servers, it numbers the calls of each round from 0.
fn spoken(text: &str, calls: &[(&str, Value)]) -> Completion {
    let call = |(place, (name, arguments)): (usize, &(&str, Value))| ToolCall {
        id: format!("call_{place}"),
        name: name.to_string(),
        arguments: arguments.as_str().map_or(arguments.to_string(), String::from),
    };
    let calls = calls.iter().enumerate().map(call).collect();
    Completion { text: text.into(), calls, ..Completion::default() }
}

fn calls(calls: &[(&str, Value)]) -> Step {
    gives("think", spoken("", calls))
}

fn answers(text: &str) -> Step {
    gives("think", spoken(text, &[]))
}

fn reads(text: &str) -> Step {
    gives("read", Reading { text: text.into(), ..Reading::default() })
}

fn read_file(repo: &str) -> (&'static str, Value) {
    ("read_file", json!({ "repo": repo, "path": "src/a.rs", "first_line": 1 }))
}

impl Story {
    #[track_caller]
    fn key(&self, step: &str) -> String {
        let key = self.running_key(|key| step_of(key) == step);
        key.unwrap_or_else(|| panic!("no {step} among {:?}", self.run.running()))
    }

    #[track_caller]
    fn work(&self, step: &str) -> Effect {
        self.job(&self.key(step)).effect
    }

    /// Makes sure that each call has its own id, and is followed by its result.
    #[track_caller]
    fn exchange(&self, step: &str) -> Converse {
        let Effect::Model(ModelCall::Converse(call)) = self.work(step) else {
            panic!("{step} calls no model")
        };
        let (mut open, mut ids) = (Vec::new(), std::collections::BTreeSet::new());
        for line in &call.lines {
            match line {
                Line::Result { call, .. } => assert_eq!(open.pop(), Some(call)),
                _ => assert!(open.is_empty(), "{open:?} have no result"),
            }
            if let Line::Model { calls, .. } = line {
                assert!(calls.iter().all(|it| ids.insert(&it.id)));
                open.extend(calls.iter().rev().map(|it| &it.id));
            }
        }
        assert!(open.is_empty() && !matches!(call.lines.last(), None | Some(Line::Model { .. })));
        call
    }

    /// All that the main model is being sent of the thread and its work.
    #[track_caller]
    fn sent(&self) -> String {
        let text = |line| match line {
            Line::User { text, .. } | Line::Model { text, .. } | Line::Result { text, .. } => text,
        };
        Vec::from_iter(self.exchange("think").lines.into_iter().map(text)).join("\n")
    }

    #[track_caller]
    fn then_sees(self, words: &str) -> Self {
        assert!(self.sent().contains(words), "{words:?} is not in:\n{}", self.sent());
        self
    }

    #[track_caller]
    fn then_never_sees(self, words: &str) -> Self {
        assert!(!self.sent().contains(words), "{words:?} is in:\n{}", self.sent());
        self
    }

    fn posts(&self) -> Vec<&str> {
        self.chat.iter().map(|(_, card)| card.body.as_str()).collect()
    }

    #[track_caller]
    fn then_posts(self, words: &str) -> Self {
        assert!(self.posts().last().unwrap().contains(words), "{words:?}: {:?}", self.posts());
        self
    }

    /// Of the errands that it launches.
    fn orders(&mut self) -> Vec<Order> {
        let order = |start: crate::Start| serde_json::from_value(start.params["order"].clone());
        self.starts().into_iter().map(|start| order(start).unwrap()).collect()
    }
}
