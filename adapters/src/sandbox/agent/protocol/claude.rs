//! Claude Code's `stream-json`, in both directions.

use itertools::Itertools;
use serde_json::{Value, json};
use tollgate_workflows::live::{Action, ChecklistItem, ItemState};
use uuid::Uuid;

use super::{Opening, Protocol, Turn};
use crate::json::{items, text};

pub(super) struct Claude {
    opening: Opening,
    /// The start of the ids of this turn's messages. A session passes over an id that it has had.
    ids: u64,
    has_started: bool,
    /// It would work on without the server, and nobody would know.
    lacks_server: bool,
    /// Its result before the last, if a late message has started another turn.
    earlier: Option<String>,
}

impl Claude {
    pub(super) fn new(opening: Opening) -> Self {
        let (has_started, lacks_server, earlier) = Default::default();
        let ids = Uuid::now_v7().as_u64_pair().0;
        Self { opening, ids, has_started, lacks_server, earlier }
    }

    fn on_init(&mut self, event: &Value, turn: &mut Turn) {
        self.has_started = true;
        self.earlier = turn.go_on().or(self.earlier.take());
        turn.note_session(text(&event["session_id"]));
        if let Some(failed) =
            items(&event["mcp_servers"]).iter().find(|it| it["status"] == "failed")
        {
            self.lacks_server = true;
            turn.finish(Err(&format!("The MCP server {} did not start.", failed["name"])), None);
        }
    }

    fn on_tool(&mut self, block: &Value, turn: &mut Turn) {
        let (id, input) = (text(&block["id"]), &block["input"]);
        let path = text(&input["file_path"]);
        let path = path.strip_prefix(&format!("{}/", self.opening.tree.display())).unwrap_or(path);
        let (action, subject) = match text(&block["name"]) {
            "TodoWrite" => return turn.set_checklist(items(&input["todos"]).iter().map(todo)),
            "Bash" => (Action::Run, text(&input["command"])),
            "Read" => (Action::Read, path),
            "Write" | "Edit" => (Action::Edit, path),
            "Glob" | "Grep" => (Action::Search, text(&input["pattern"])),
            other => (Action::UseTool, other),
        };
        turn.begin_tool(id, action, subject);
    }

    fn on_user(&mut self, event: &Value, turn: &mut Turn) {
        let id = Uuid::parse_str(text(&event["uuid"])).map(|id| id.as_u64_pair());
        if let Some((_, through)) = id.ok().filter(|(start, _)| *start == self.ids) {
            turn.take(through as u32);
        }
        for block in
            items(&event["message"]["content"]).iter().filter(|it| it["type"] == "tool_result")
        {
            let (id, content) = (text(&block["tool_use_id"]), &block["content"]);
            let parts = items(content).iter().map(|part| text(&part["text"]));
            let output = content.as_str().into_iter().chain(parts).join("\n");
            turn.end_tool(id, &output, block["is_error"] == true);
        }
    }
}

impl Protocol for Claude {
    fn open(&mut self, turn: &mut Turn) {
        turn.think();
        turn.send(&message(&std::mem::take(&mut self.opening.prompt)));
    }

    fn read(&mut self, line: &[u8], turn: &mut Turn) {
        let event: Value = serde_json::from_slice(line).unwrap_or_default();
        match text(&event["type"]) {
            _ if self.lacks_server => {}
            "system" if event["subtype"] == "init" => self.on_init(&event, turn),
            // It reports an error of the API in the model's name.
            "assistant" if event["message"]["model"] == "<synthetic>" => {}
            "assistant" => {
                self.earlier = turn.go_on().or(self.earlier.take());
                for block in items(&event["message"]["content"]) {
                    match text(&block["type"]) {
                        "text" => turn.say(text(&block["text"])),
                        "tool_use" => self.on_tool(block, turn),
                        _ => {}
                    }
                }
            }
            "user" => self.on_user(&event, turn),
            // After an error of the API, the subtype is still "success".
            "result" if event["subtype"] == "success" && event["is_error"] != true => {
                turn.finish(Ok(text(&event["result"])), self.earlier.as_deref());
            }
            "result" => {
                let reasons = [&event["result"], &event["errors"][0], &event["subtype"]];
                let reason = reasons.into_iter().map(text).find(|reason| !reason.is_empty());
                turn.finish(Err(reason.unwrap_or_default()), None);
            }
            _ => {}
        }
    }

    fn can_steer(&self) -> bool {
        self.has_started
    }

    /// It prints the message again, with this id, when it takes it.
    fn steer(&mut self, through: u32, text: &str, turn: &mut Turn) {
        let mut message = message(text);
        message["uuid"] = json!(Uuid::from_u64_pair(self.ids, through.into()).to_string());
        turn.send(&message);
    }
}

fn message(text: &str) -> Value {
    json!({ "type": "user", "message": { "role": "user", "content": text } })
}

pub(super) fn todo(item: &Value) -> ChecklistItem {
    let state = match text(&item["status"]) {
        "completed" | "cancelled" => ItemState::Completed,
        "in_progress" => ItemState::InProgress,
        _ => ItemState::Pending,
    };
    ChecklistItem { text: text(&item["content"]).into(), state }
}
