//! The Agent Client Protocol, version 1. The host offers no files and no terminal: the agent has its
//! own, inside the sandbox.

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES as AGENT, CLIENT_METHOD_NAMES as CLIENT, ContentBlock, EnvVariable,
    Implementation, InitializeRequest, InitializeResponse, LoadSessionRequest, McpServer,
    McpServerStdio, NewSessionRequest, PermissionOptionKind, PlanEntry, PlanEntryStatus,
    PromptRequest, PromptResponse, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, ResumeSessionRequest, SelectedPermissionOutcome,
    SessionNotification, SessionUpdate, StopReason, ToolCallContent, ToolCallStatus,
    ToolCallUpdate, ToolKind,
};
use itertools::Itertools;
use serde_json::{Value, from_value, json};
use tollgate_workflows::live::{Action, ChecklistItem, ItemState};

use super::rpc::{self, Incoming, Rpc};
use super::{Agent, Opening, Protocol, Turn};
use crate::json::{items, text};
use crate::sandbox::toolchain::locate;

/// An extension, which an agent advertises.
const STEERING: &str = "_session/steering";
const MAX_MESSAGE_BYTES: usize = 1 << 20;

pub(super) struct Acp {
    opening: Opening,
    model: Option<String>,
    servers: Vec<McpServer>,
    rpc: Rpc<Call>,
    phase: Phase,
    session: String,
    can_go_on: bool,
    can_steer: bool,
    /// The pieces of the message that is being written.
    message: String,
    last_message: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    /// Some agents go on replaying a session's history after they have said that it is loaded.
    Replaying,
    Prompted,
}

enum Call {
    Initialize,
    OpenSession { replays: bool },
    ChooseModel { replays: bool },
    Prompt,
    Steer { through: u32 },
}

impl Acp {
    pub(super) fn new(agent: &Agent, opening: Opening) -> Self {
        let servers = agent.mcp_servers.iter().filter_map(|(name, server)| {
            let (program, arguments) = server.command.split_first()?;
            let env = server.env.iter().map(|(name, value)| EnvVariable::new(name, value));
            let server = McpServerStdio::new(name, locate(program)?).args(arguments.to_vec());
            Some(McpServer::Stdio(server.env(env.collect())))
        });
        let (rpc, session, can_go_on, can_steer, message, last_message) = Default::default();
        Self {
            opening,
            model: agent.model.clone(),
            servers: servers.collect(),
            rpc,
            phase: Phase::Starting,
            session,
            can_go_on,
            can_steer,
            message,
            last_message,
        }
    }

    fn on_response(
        &mut self,
        call: Call,
        result: Result<Value, String>,
        turn: &mut Turn,
    ) -> Result<(), String> {
        let unreadable =
            |error: serde_json::Error| format!("Its answer is not of the protocol: {error}");
        match call {
            Call::Initialize => self.open_session(&result?, turn)?,
            Call::OpenSession { replays } => {
                let opened = result?;
                self.session = opened["sessionId"].as_str().unwrap_or(&self.session).into();
                turn.note_session(if self.can_go_on { &self.session } else { "" });
                match self.model_option(&opened) {
                    Some(params) => self.rpc.call(
                        Call::ChooseModel { replays },
                        AGENT.session_set_config_option,
                        params,
                        turn,
                    ),
                    None => self.begin(replays, turn),
                }
            }
            Call::ChooseModel { replays } => result.map(|_| self.begin(replays, turn))?,
            // Any other outcome leaves the message to the next turn.
            Call::Steer { through }
                if result.as_ref().is_ok_and(|it| it["outcome"] == "injected") =>
            {
                turn.take(through)
            }
            Call::Steer { .. } => {}
            Call::Prompt => {
                self.end_message(turn);
                turn.give_up_untaken();
                match from_value::<PromptResponse>(result?).map_err(unreadable)?.stop_reason {
                    StopReason::EndTurn => turn.finish(Ok(&self.last_message), None),
                    other => {
                        return Err(format!(
                            "It has stopped with {}. {}",
                            json!(other),
                            self.last_message
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    fn open_session(&mut self, hello: &Value, turn: &Turn) -> Result<(), String> {
        let known = from_value::<InitializeResponse>(hello.clone()).ok();
        let known = known.filter(|it| it.protocol_version == ProtocolVersion::V1);
        let can = known
            .ok_or("It does not speak version 1 of the Agent Client Protocol.")?
            .agent_capabilities;
        let metas = [&hello["_meta"], &hello["agentCapabilities"]["_meta"]];
        self.can_steer = metas.iter().any(|meta| meta["steering"]["supported"] == true);
        let can_resume = can.session_capabilities.resume.is_some();
        self.can_go_on = can_resume || can.load_session;
        let (tree, servers) = (self.opening.tree.clone(), self.servers.clone());
        self.session = self.opening.session.clone().unwrap_or_default();
        let (method, params) = match self.opening.session.clone() {
            None => (AGENT.session_new, json!(NewSessionRequest::new(tree).mcp_servers(servers))),
            Some(id) if can_resume => (
                AGENT.session_resume,
                json!(ResumeSessionRequest::new(id, tree).mcp_servers(servers)),
            ),
            Some(id) => {
                (AGENT.session_load, json!(LoadSessionRequest::new(id, tree).mcp_servers(servers)))
            }
        };
        self.rpc.call(
            Call::OpenSession { replays: method == AGENT.session_load },
            method,
            params,
            turn,
        );
        Ok(())
    }

    /// The request that picks the configured model, if the agent offers it and has another.
    fn model_option(&self, opened: &Value) -> Option<Value> {
        let model = self.model.as_deref()?;
        let is_it =
            |value: &Value| text(value) == model || text(value).ends_with(&format!("/{model}"));
        let option = items(&opened["configOptions"]).iter().find(|it| it["category"] == "model")?;
        let groups = items(&option["options"]).iter();
        let mut values = groups.flat_map(|it| [it].into_iter().chain(items(&it["options"])));
        let value =
            &values.find(|it| is_it(&it["value"]) && !is_it(&option["currentValue"]))?["value"];
        Some(json!({ "sessionId": self.session, "configId": option["id"], "value": value }))
    }

    fn begin(&mut self, replays: bool, turn: &Turn) {
        self.phase = if replays { Phase::Replaying } else { Phase::Prompted };
        if !replays {
            let prompt = vec![ContentBlock::from(std::mem::take(&mut self.opening.prompt))];
            let request = PromptRequest::new(self.session.clone(), prompt);
            self.rpc.call(Call::Prompt, AGENT.session_prompt, request, turn);
        }
    }

    fn on_update(&mut self, update: SessionUpdate, turn: &mut Turn) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) if self.message.len() < MAX_MESSAGE_BYTES => {
                self.message += text_of(&chunk.content);
            }
            SessionUpdate::AgentThoughtChunk(_) => turn.think(),
            SessionUpdate::ToolCall(call) => self.on_tool(call.into(), turn),
            SessionUpdate::ToolCallUpdate(update) => self.on_tool(update, turn),
            SessionUpdate::Plan(plan) => turn.set_checklist(plan.entries.into_iter().map(item)),
            _ => {}
        }
    }

    /// An update has only the fields that have changed.
    fn on_tool(&mut self, update: ToolCallUpdate, turn: &mut Turn) {
        let (id, fields) = (update.tool_call_id.to_string(), update.fields);
        let known = turn.open_tool(&id).cloned();
        if known.is_none() {
            self.end_message(turn);
        }
        let action = fields.kind.map(action).or(known.as_ref().map(|it| it.action));
        let input = fields.raw_input.unwrap_or_default();
        let path = fields.locations.into_iter().flatten().next().map(|it| it.path);
        let path = path.filter(|_| matches!(action, Some(Action::Read | Action::Edit)));
        let path =
            path.map(|it| it.strip_prefix(&self.opening.tree).unwrap_or(&it).display().to_string());
        let subject = input["command"].as_str().map(String::from).or(path);
        let subject = subject.or(known.map(|it| it.subject)).or(fields.title);
        turn.begin_tool(&id, action.unwrap_or(Action::UseTool), &subject.unwrap_or_default());
        // OpenCode keeps its checklist with a tool, and sends no plan.
        if let Some(todos) = input["todos"].as_array() {
            turn.set_checklist(todos.iter().map(super::claude::todo));
        }
        if let Some(status @ (ToolCallStatus::Completed | ToolCallStatus::Failed)) = fields.status {
            let output = fields.content.iter().flatten().filter_map(|it| match it {
                ToolCallContent::Content(content) => Some(text_of(&content.content)),
                _ => None,
            });
            turn.end_tool(&id, &output.collect_vec().join("\n"), status == ToolCallStatus::Failed);
        }
    }

    /// A secret can lie across two pieces, so only a whole message is shown.
    fn end_message(&mut self, turn: &mut Turn) {
        let message = std::mem::take(&mut self.message);
        if !message.trim().is_empty() {
            turn.say(&message);
            self.last_message = message;
        }
    }

    /// The sandbox is the boundary, so every tool is allowed, one use at a time.
    fn permit(
        &mut self,
        request: RequestPermissionRequest,
        turn: &mut Turn,
    ) -> RequestPermissionResponse {
        self.on_tool(request.tool_call, turn);
        let kinds = [PermissionOptionKind::AllowOnce, PermissionOptionKind::AllowAlways];
        let option =
            kinds.iter().find_map(|kind| request.options.iter().find(|it| it.kind == *kind));
        RequestPermissionResponse::new(match option {
            Some(it) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                it.option_id.clone(),
            )),
            None => RequestPermissionOutcome::Cancelled,
        })
    }
}

impl Protocol for Acp {
    fn open(&mut self, turn: &mut Turn) {
        turn.think();
        let client = Implementation::new("tollgate", env!("CARGO_PKG_VERSION"));
        let request = InitializeRequest::new(ProtocolVersion::V1).client_info(client);
        self.rpc.call(Call::Initialize, AGENT.initialize, request, turn);
    }

    fn read(&mut self, line: &[u8], turn: &mut Turn) {
        match self.rpc.read(line) {
            Some(Incoming::Response(call, result)) => {
                if let Err(reason) = self.on_response(call, result, turn) {
                    turn.finish(Err(&reason), None);
                }
            }
            Some(Incoming::Request { id, method, params }) => match from_value(params) {
                Ok(request) if method == CLIENT.session_request_permission => {
                    rpc::respond(&id, self.permit(request, turn), turn);
                }
                _ => rpc::refuse(&id, turn),
            },
            Some(Incoming::Notification { method, params })
                if method == CLIENT.session_update
                    && self.phase == Phase::Prompted
                    && let Ok(SessionNotification { session_id, update, .. }) =
                        from_value(params.clone())
                    && *session_id.0 == *self.session =>
            {
                self.on_update(update, turn);
            }
            Some(Incoming::Notification { .. }) | None => {}
        }
    }

    fn can_steer(&self) -> bool {
        self.can_steer && self.phase == Phase::Prompted
    }

    fn steer(&mut self, through: u32, text: &str, turn: &mut Turn) {
        let request =
            PromptRequest::new(self.session.clone(), vec![ContentBlock::from(text.to_owned())]);
        self.rpc.call(Call::Steer { through }, STEERING, request, turn);
    }

    fn on_pause(&mut self, turn: &mut Turn) {
        if self.phase == Phase::Replaying {
            self.begin(false, turn);
        }
    }
}

fn text_of(content: &ContentBlock) -> &str {
    if let ContentBlock::Text(content) = content { &content.text } else { "" }
}

fn action(kind: ToolKind) -> Action {
    match kind {
        ToolKind::Execute => Action::Run,
        ToolKind::Read => Action::Read,
        ToolKind::Search => Action::Search,
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => Action::Edit,
        _ => Action::UseTool,
    }
}

fn item(entry: PlanEntry) -> ChecklistItem {
    let state = match entry.status {
        PlanEntryStatus::Completed => ItemState::Completed,
        PlanEntryStatus::InProgress => ItemState::InProgress,
        _ => ItemState::Pending,
    };
    ChecklistItem { text: entry.content, state }
}
