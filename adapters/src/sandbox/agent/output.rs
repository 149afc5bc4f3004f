//! Reading the JSON lines that Claude Code and Codex print.

use serde_json::Value;

use super::AgentKind;
use crate::json::text;
use crate::sandbox::lines::Lines;

pub(in crate::sandbox) struct Transcript {
    kind: AgentKind,
    lines: Lines,
    state: State,
}

#[derive(Default)]
struct State {
    last_message: String,
    /// Claude Code would work on without the server, and nobody would know.
    lacks_server: bool,
    verdict: Option<Result<String, String>>,
}

impl Transcript {
    pub(in crate::sandbox) fn new(kind: AgentKind) -> Self {
        Self { kind, lines: Lines::default(), state: State::default() }
    }

    /// Returns whether the result is in. Whatever is no known event is passed over.
    pub(in crate::sandbox) fn feed(&mut self, bytes: &[u8]) -> bool {
        let take = match self.kind {
            AgentKind::Claude => State::claude,
            AgentKind::Codex => State::codex,
            AgentKind::Command => return false,
        };
        let event = |line: &[u8]| serde_json::from_slice(line).unwrap_or_default();
        self.lines.feed(bytes, |line| take(&mut self.state, &event(line)));
        self.state.verdict.is_some()
    }

    /// Its last message, or why it says that it failed.
    pub(in crate::sandbox) fn verdict(mut self) -> Option<Result<String, String>> {
        self.feed(b"\n");
        self.state.verdict
    }
}

impl State {
    fn claude(&mut self, event: &Value) {
        match text(&event["type"]) {
            _ if self.lacks_server => {}
            "system" if event["subtype"] == "init" => {
                let mut servers = event["mcp_servers"].as_array().into_iter().flatten();
                if let Some(failed) = servers.find(|server| server["status"] == "failed") {
                    let reason = format!("The MCP server {} did not start.", failed["name"]);
                    (self.lacks_server, self.verdict) = (true, Some(Err(reason)));
                }
            }
            // A command that ends in the background starts another turn.
            "assistant" => self.verdict = None,
            // After an error of the API, the subtype is still "success".
            "result" if event["subtype"] == "success" && event["is_error"] != true => {
                self.verdict = Some(Ok(text(&event["result"]).into()));
            }
            "result" => {
                let reasons = [&event["result"], &event["errors"][0], &event["subtype"]];
                let reason = reasons.into_iter().map(text).find(|reason| !reason.is_empty());
                self.verdict = Some(Err(reason.unwrap_or_default().into()));
            }
            _ => {}
        }
    }

    /// Its `error` events and items can be mere warnings, so only the turn's end counts.
    fn codex(&mut self, event: &Value) {
        match text(&event["type"]) {
            "turn.started" => self.verdict = None,
            "item.completed" if event["item"]["type"] == "agent_message" => {
                self.last_message = text(&event["item"]["text"]).into();
            }
            "turn.completed" => self.verdict = Some(Ok(self.last_message.clone())),
            "turn.failed" => self.verdict = Some(Err(text(&event["error"]["message"]).into())),
            _ => {}
        }
    }
}
