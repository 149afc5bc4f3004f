//! Codex's app server, which unlike `codex exec` takes messages in the middle of a turn.

use itertools::Itertools;
use serde_json::{Value, json};
use tollgate_workflows::live::{Action, ChecklistItem, ItemState};

use super::rpc::{self, Incoming, Rpc};
use super::{Agent, Opening, Protocol, Turn};
use crate::json::{items, text};

pub(super) struct Codex {
    opening: Opening,
    model: Option<String>,
    rpc: Rpc<Call>,
    thread: String,
    /// The id of the turn, once it runs.
    running: Option<String>,
    last_message: String,
}

enum Call {
    Initialize,
    OpenThread,
    StartTurn,
    Steer,
}

impl Codex {
    pub(super) fn new(agent: &Agent, opening: Opening) -> Self {
        let (rpc, thread, running, last_message) = Default::default();
        Self { opening, model: agent.model.clone(), rpc, thread, running, last_message }
    }

    fn on_response(&mut self, call: Call, result: Result<Value, String>, turn: &mut Turn) {
        match (call, result) {
            // A message that has come too late waits for the next turn.
            (Call::Steer, _) | (Call::StartTurn, Ok(_)) => {}
            (_, Err(reason)) => turn.finish(Err(&reason), None),
            (Call::Initialize, Ok(_)) => {
                turn.send(&json!({ "jsonrpc": "2.0", "method": "initialized" }));
                // With a `cwd`, it would trust the worktree, and read the settings there.
                let (method, params) = match &self.opening.session {
                    Some(id) => (
                        "thread/resume",
                        json!({ "model": self.model, "threadId": id, "excludeTurns": true }),
                    ),
                    None => (
                        "thread/start",
                        json!({ "model": self.model, "ephemeral": !self.opening.keeps_session }),
                    ),
                };
                self.rpc.call(Call::OpenThread, method, params, turn);
            }
            (Call::OpenThread, Ok(opened)) => {
                self.thread = text(&opened["thread"]["id"]).into();
                turn.note_session(&self.thread);
                let params =
                    json!({ "threadId": self.thread, "input": input(&self.opening.prompt) });
                self.rpc.call(Call::StartTurn, "turn/start", params, turn);
            }
        }
    }

    /// Its `error` notifications can be mere warnings, so only the turn's end counts.
    fn on_notification(&mut self, method: &str, params: &Value, turn: &mut Turn) {
        match method {
            "turn/started" => self.running = params["turn"]["id"].as_str().map(String::from),
            "item/started" => self.on_item(&params["item"], false, turn),
            "item/completed" => self.on_item(&params["item"], true, turn),
            "turn/plan/updated" => turn.set_checklist(items(&params["plan"]).iter().map(step)),
            "turn/completed" => {
                let ended = &params["turn"];
                turn.give_up_untaken();
                match (text(&ended["status"]), ended["error"]["message"].as_str()) {
                    ("completed", _) => turn.finish(Ok(&self.last_message), None),
                    (status, reason) => turn.finish(Err(reason.unwrap_or(status)), None),
                }
            }
            _ => {}
        }
    }

    fn on_item(&mut self, item: &Value, has_ended: bool, turn: &mut Turn) {
        let tree = format!("{}/", self.opening.tree.display());
        let path = |it: &Value| text(&it["path"]).trim_start_matches(&tree).to_owned();
        let (action, subject) = match text(&item["type"]) {
            "userMessage" => {
                return text(&item["clientId"]).parse().into_iter().for_each(|it| turn.take(it));
            }
            "agentMessage" if has_ended => {
                self.last_message = text(&item["text"]).into();
                return turn.say(&self.last_message);
            }
            "reasoning" => return turn.think(),
            "commandExecution" => {
                // `command` has the shell around it.
                let typed =
                    items(&item["commandActions"]).iter().map(|it| text(&it["command"])).join("; ");
                (Action::Run, if typed.is_empty() { text(&item["command"]).into() } else { typed })
            }
            "fileChange" => (Action::Edit, items(&item["changes"]).iter().map(path).join(", ")),
            "imageView" => (Action::Read, path(item)),
            "mcpToolCall" | "dynamicToolCall" | "collabAgentToolCall" => {
                (Action::UseTool, text(&item["tool"]).into())
            }
            _ => return,
        };
        turn.begin_tool(text(&item["id"]), action, &subject);
        if has_ended {
            let parts = items(&item["result"]["content"]).iter().map(|it| text(&it["text"]));
            let said = [&item["aggregatedOutput"], &item["error"]["message"]].map(Value::as_str);
            let output = said.into_iter().flatten().chain(parts).join("\n");
            turn.end_tool(text(&item["id"]), &output, item["status"] == "failed");
        }
    }
}

impl Protocol for Codex {
    fn open(&mut self, turn: &mut Turn) {
        turn.think();
        let client = json!({ "name": "tollgate", "version": env!("CARGO_PKG_VERSION") });
        self.rpc.call(Call::Initialize, "initialize", json!({ "clientInfo": client }), turn);
    }

    fn read(&mut self, line: &[u8], turn: &mut Turn) {
        match self.rpc.read(line) {
            Some(Incoming::Response(call, result)) => self.on_response(call, result, turn),
            Some(Incoming::Request { id, .. }) => rpc::refuse(&id, turn),
            // A subagent has a thread of its own.
            Some(Incoming::Notification { method, params })
                if params["threadId"] == *self.thread =>
            {
                self.on_notification(&method, &params, turn);
            }
            Some(Incoming::Notification { .. }) | None => {}
        }
    }

    fn can_steer(&self) -> bool {
        self.running.is_some()
    }

    fn steer(&mut self, through: u32, text: &str, turn: &mut Turn) {
        let params = json!({
            "threadId": self.thread,
            "expectedTurnId": self.running,
            "clientUserMessageId": through.to_string(),
            "input": input(text),
        });
        self.rpc.call(Call::Steer, "turn/steer", params, turn);
    }
}

fn input(text: &str) -> Value {
    json!([{ "type": "text", "text": text, "text_elements": [] }])
}

fn step(step: &Value) -> ChecklistItem {
    let state = match text(&step["status"]) {
        "completed" => ItemState::Completed,
        "inProgress" => ItemState::InProgress,
        _ => ItemState::Pending,
    };
    ChecklistItem { text: text(&step["step"]).into(), state }
}
