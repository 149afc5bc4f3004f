//! Each protocol against a script of the agent's lines. `tests/peers` has the real programs.

use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value, json};
use tollgate_cases::{cases, text};
use tollgate_workflows::live::{Action, Doing, ItemState, TranscriptItem};

use super::*;
use crate::sandbox::AgentKind::{Acp, Claude, Codex, Command};

const SECRET: &str = "first-line-of-a-key\nsecond-line-of-a-key";
const KINDS: [AgentKind; 3] = [Claude, Codex, Acp];

/// The agent's side. Its prompt has had 3 statements.
struct Peer {
    kind: AgentKind,
    dialogue: Dialogue,
    fed: UnboundedReceiver<Feed>,
    /// The last request that it has not answered.
    prompt: Value,
}

impl Peer {
    fn open(kind: AgentKind, session: Option<&str>) -> Self {
        let (command, model, route, grants, mcp_servers) = Default::default();
        let agent =
            Agent { kind, command, model, route, silence: Duration::MAX, grants, mcp_servers };
        let (prompt, session) = ("Do it".into(), session.map(String::from));
        let opening =
            Opening { prompt, session, keeps_session: true, tree: "/work".into(), through: 3 };
        let (dialogue, fed) =
            Dialogue::open(&agent, opening, &Secrets::new([("KEY".into(), SECRET.into())]));
        Self { kind, dialogue, fed, prompt: Value::Null }
    }

    /// It has its prompt, and works.
    fn working(kind: AgentKind) -> Self {
        let mut peer = Self::open(kind, None);
        match kind {
            Claude => {
                _ = peer.print(json!({ "type": "system", "subtype": "init", "session_id": "s" }))
            }
            Codex => {
                peer.respond("initialize", json!({}));
                peer.respond("thread/start", json!({ "thread": { "id": "s" } }));
                peer.notify("turn/started", json!({ "turn": { "id": "t" } }));
            }
            Acp => {
                let meta = json!({ "steering": { "supported": true } });
                let can = json!({ "loadSession": true });
                peer.respond(
                    "initialize",
                    json!({ "protocolVersion": 1, "agentCapabilities": can, "_meta": meta }),
                );
                peer.respond("session/new", json!({ "sessionId": "s" }));
            }
            Command => {}
        }
        peer.prompt = peer.last_sent();
        assert!(kind == Command || peer.prompt.to_string().contains("Do it"));
        peer
    }

    fn last_sent(&mut self) -> Value {
        let sent = std::iter::from_fn(|| self.fed.try_recv().ok());
        let lines =
            sent.filter_map(|it| if let Feed::Input(line) = it { line.parse().ok() } else { None });
        lines.last().unwrap_or_default()
    }

    fn print(&mut self, line: Value) -> bool {
        self.dialogue.read(format!("{line}\n").as_bytes())
    }

    #[track_caller]
    fn respond(&mut self, method: &str, result: Value) {
        let request = self.last_sent();
        assert_eq!(request["method"], method);
        self.print(json!({ "id": request["id"], "result": result }));
    }

    fn notify(&mut self, method: &str, mut params: Value) {
        params["threadId"] = json!("s");
        self.print(json!({ "method": method, "params": params }));
    }

    fn update(&mut self, update: Value) {
        self.print(update_of(update));
    }

    fn begins_command(&mut self, command: &str) {
        match self.kind {
            Claude => {
                let call = json!({ "type": "tool_use", "id": "c", "name": "Bash", "input": { "command": command } });
                self.print(json!({ "type": "assistant", "message": { "content": [call] } }));
            }
            Codex => self.notify("item/started", json!({ "item": { "type": "commandExecution", "id": "c", "command": command } })),
            _ => self.update(json!({ "sessionUpdate": "tool_call", "toolCallId": "c", "title": command, "kind": "execute" })),
        }
    }

    fn ends_command(&mut self, command: &str, output: &str) {
        match self.kind {
            Claude => {
                let result = json!({ "type": "tool_result", "tool_use_id": "c", "content": output, "is_error": true });
                self.print(json!({ "type": "user", "message": { "content": [result] } }));
            }
            Codex => {
                let item = json!({ "type": "commandExecution", "id": "c", "command": command, "aggregatedOutput": output, "status": "failed" });
                self.notify("item/completed", json!({ "item": item }));
            }
            _ => {
                let content =
                    json!([{ "type": "content", "content": { "type": "text", "text": output } }]);
                self.update(json!({ "sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "failed", "content": content }));
            }
        }
    }

    fn takes_the_message(&mut self) {
        let sent = self.last_sent();
        match self.kind {
            Claude => _ = self.print(sent),
            Codex => {
                let item = json!({ "type": "userMessage", "clientId": sent["params"]["clientUserMessageId"] });
                self.notify("item/started", json!({ "item": item }));
            }
            _ => _ = self.print(json!({ "id": sent["id"], "result": { "outcome": "injected" } })),
        }
    }

    /// The lines with which it says this and ends its turn.
    fn success(&self, said: &str) -> Vec<Value> {
        let of_codex = |method: &str, name: &str, it: Value| json!({ "method": method, "params": { "threadId": "s", name: it } });
        match self.kind {
            Claude => vec![
                json!({ "type": "assistant", "message": { "content": [{ "type": "text", "text": said }] } }),
                json!({ "type": "result", "subtype": "success", "is_error": false, "result": said }),
            ],
            Codex => vec![
                of_codex("item/completed", "item", json!({ "type": "agentMessage", "text": said })),
                of_codex("error", "error", json!({ "message": "A mere warning" })),
                of_codex("turn/completed", "turn", json!({ "status": "completed" })),
            ],
            _ => {
                let chunk = |it: char| {
                    update_of(
                        json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": it } }),
                    )
                };
                let end =
                    json!({ "id": self.prompt["id"], "result": { "stopReason": "end_turn" } });
                said.chars().map(chunk).chain([end]).collect()
            }
        }
    }

    /// Returns whether the result is in.
    fn succeeds(&mut self, said: &str) -> bool {
        self.success(said).into_iter().fold(false, |_, line| self.print(line))
    }
}

fn update_of(update: Value) -> Value {
    json!({ "method": "session/update", "params": { "sessionId": "s", "update": update } })
}

#[test]
fn every_kind_gives_the_same_progress_and_transcript_without_secrets() {
    for kind in KINDS {
        let (mut peer, command) = (Peer::working(kind), format!("login {SECRET}"));
        peer.begins_command(&command);
        let subject = "login [KEY]\n[KEY]".to_owned();
        assert_eq!(
            peer.dialogue.progress().doing,
            Some(Doing { action: Action::Run, subject: subject.clone() })
        );
        peer.ends_command(&command, "No: second-line-of-a-key");
        assert_eq!(peer.dialogue.progress().doing.unwrap().action, Action::Think);
        assert!(peer.succeeds("I tried first-line-of-a-key"));
        let ending = peer.dialogue.close();
        let items = Vec::from_iter(
            ending.transcript.lines().map(|it| serde_json::from_str::<TranscriptItem>(it).unwrap()),
        );
        let tool = TranscriptItem::Tool {
            action: Action::Run,
            subject,
            output: Some("No: [KEY]".into()),
            has_failed: true,
        };
        assert_eq!(
            items,
            [tool, TranscriptItem::Said { text: "I tried [KEY]".into() }],
            "{kind:?}"
        );
        assert_eq!(
            (ending.verdict, ending.session),
            (Some(Ok("I tried [KEY]".into())), Some("s".into()))
        );
    }
}

#[test]
fn a_message_counts_as_heard_only_if_the_agent_has_taken_it() {
    for (kind, takes_it) in KINDS.into_iter().flat_map(|kind| [(kind, true), (kind, false)]) {
        let mut peer = Peer::working(kind);
        assert_eq!(peer.dialogue.listens_after(), Some(3));
        peer.dialogue.steer(5, "Use tabs", Vec::new());
        assert_eq!(peer.dialogue.listens_after(), Some(5));
        if takes_it {
            peer.takes_the_message();
        }
        peer.succeeds("Done");
        assert_eq!(peer.dialogue.listens_after(), None);
        assert_eq!(peer.dialogue.close().heard, if takes_it { 5 } else { 3 }, "{kind:?}");
    }
    assert_eq!(Peer::working(Command).dialogue.listens_after(), None);
}

#[test]
fn claude_code_gets_the_time_for_a_message_that_came_with_its_result() {
    let mut peer = Peer::working(Claude);
    peer.dialogue.steer(5, "Why?", Vec::new());
    assert!(!peer.succeeds("CRITERIA_MET:all"));
    assert!(!peer.print(json!({ "type": "system", "subtype": "init", "session_id": "s" })));
    peer.takes_the_message();
    assert!(peer.succeeds("ANSWER: Because."));
    let Ending { verdict, heard, .. } = peer.dialogue.close();
    assert_eq!((verdict, heard), (Some(Ok("CRITERIA_MET:all\n\nANSWER: Because.".into())), 5));
}

#[test]
fn an_agents_own_failure_is_one_whatever_it_calls_it() {
    let turn = json!({ "threadId": "s", "turn": { "status": "failed", "error": { "message": "No quota" } } });
    for (kind, line, reason) in [
        (
            Claude,
            json!({ "type": "result", "subtype": "success", "is_error": true, "result": "API Error" }),
            "API Error",
        ),
        (
            Claude,
            json!({ "type": "result", "subtype": "error_max_turns", "is_error": false }),
            "error_max_turns",
        ),
        (Codex, json!({ "method": "turn/completed", "params": turn }), "No quota"),
        (
            Acp,
            json!({ "id": 2, "error": { "code": -32000, "message": "Log in first" } }),
            "Log in first",
        ),
        (Acp, json!({ "id": 2, "result": { "stopReason": "max_tokens" } }), "max_tokens"),
    ] {
        let mut peer = Peer::working(kind);
        assert!(peer.print(line));
        assert!(peer.dialogue.close().verdict.unwrap().unwrap_err().contains(reason));
    }
}

#[test]
fn the_end_of_a_subagents_turn_is_no_result() {
    let mut peer = Peer::working(Codex);
    let ended = json!({ "threadId": "other", "turn": { "status": "completed" } });
    assert!(!peer.print(json!({ "method": "turn/completed", "params": ended })));
}

#[test]
fn what_a_loaded_session_replays_is_no_part_of_the_new_turn() {
    let mut peer = Peer::open(Acp, Some("s"));
    peer.respond(
        "initialize",
        json!({ "protocolVersion": 1, "agentCapabilities": { "loadSession": true } }),
    );
    peer.respond("session/load", json!({}));
    peer.update(json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": "QUESTION: Old?" } }));
    peer.dialogue.tick();
    assert_eq!(peer.last_sent(), Value::Null);
    peer.dialogue.tick();
    peer.prompt = peer.last_sent();
    assert_eq!(peer.dialogue.listens_after(), None, "it has not said that it can be steered");
    peer.succeeds("Done");
    assert_eq!(peer.dialogue.close().verdict, Some(Ok("Done".into())));
}

#[test]
fn a_tool_is_allowed_once_and_the_hosts_files_are_not_offered() {
    let mut peer = Peer::working(Acp);
    let option = |kind: &str| json!({ "optionId": kind, "name": kind, "kind": kind });
    let options = ["allow_always", "reject_once", "allow_once"].map(option);
    let params = json!({ "sessionId": "s", "toolCall": { "toolCallId": "c" }, "options": options });
    peer.print(json!({ "id": "p", "method": "session/request_permission", "params": params }));
    assert_eq!(peer.last_sent()["result"]["outcome"]["optionId"], "allow_once");
    peer.print(json!({ "id": 7, "method": "fs/read_text_file", "params": { "sessionId": "s", "path": "/etc/passwd" } }));
    assert_eq!(peer.last_sent()["error"]["code"], -32_601);
}

#[test]
fn a_commands_lines_are_its_progress_but_a_signal_is_not() {
    let mut peer = Peer::working(Command);
    peer.dialogue.read(b"- [ ] Read\n- [ ] Write\n- [x] Read\nWith second-line-of-a-key\nQUESTION: Which?\nHalf a li");
    let LiveProgress { checklist, doing, .. } = peer.dialogue.progress();
    assert_eq!(
        Vec::from_iter(checklist.iter().map(|it| it.state)),
        [ItemState::Completed, ItemState::Pending]
    );
    assert_eq!(doing.unwrap().subject, "With [KEY]");
}

#[test]
fn an_endless_line_or_transcript_is_bounded() {
    let mut peer = Peer::working(Claude);
    peer.dialogue.read(format!("{}\n", "x".repeat(17 << 20)).as_bytes());
    for _ in 0..400 {
        peer.begins_command("yes");
        peer.ends_command("yes", &"y".repeat(10_000));
    }
    peer.succeeds("Done");
    let Ending { verdict, transcript, .. } = peer.dialogue.close();
    assert_eq!(verdict, Some(Ok("Done".into())));
    assert!(transcript.len() < 1_050_000 && transcript.starts_with(r#"{"type":"left_out""#));
}

proptest! {
    #![proptest_config(cases(128))]

    #[test]
    fn the_last_message_survives_noise_and_any_split(
        kind in prop::sample::select(&KINDS[..]),
        said in text(),
        noise: Vec<u8>,
        piece in 1..200usize,
    ) {
        let (mut peer, said) = (Peer::working(kind), format!("So: {said}"));
        // What a tool printed is inside an event, even if it looks like one.
        let quoted = json!({ "type": "user", "content": format!("\n{}\n", json!({ "type": "result" })) });
        let mut printed = Vec::new();
        for event in peer.success(&said) {
            printed.extend(format!("{event}\r\n{quoted}\n").bytes().chain(noise.clone()).chain(*b"\n"));
        }
        printed.chunks(piece).for_each(|piece| _ = peer.dialogue.read(piece));
        prop_assert_eq!(peer.dialogue.close().verdict, Some(Ok(said)));
    }
}
