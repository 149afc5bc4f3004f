//! The Web API: routing, tokens and scopes, and the methods too small for a file of their own.

mod args;
mod chat;
mod conversations;
mod files;
mod response_url;
mod views;

use serde_json::{Value, json};

pub(super) use args::Args;
pub(super) use chat::compose;

use super::hosts::Hosts;
use super::workspace::{Channel, Workspace, is_user, name_of};
use super::{
    APP_TOKEN, Account, BOT_ID, BOT_TOKEN, BOT_USER, ROTATED_BOT_TOKEN, Sockets, TEAM, TEAM_URL,
    ZONE,
};
use crate::wire::{Answer, Request};

type Outcome = Result<Value, Refusal>;

pub(super) enum Refusal {
    /// Follows from the state of the workspace.
    State(&'static str),
    MissingScope(&'static str),
    /// The caller's own mistake: Slack's error code, and what was wrong.
    Malformed(&'static str, String),
}

fn malformed(code: &'static str, why: impl Into<String>) -> Refusal {
    Refusal::Malformed(code, why.into())
}

impl Refusal {
    pub(super) fn into_answer(self, status: u16) -> Answer {
        let answer = |body| Answer::json(status, body);
        match self {
            Self::State(code) => answer(json!({"ok": false, "error": code})),
            Self::MissingScope(scope) => {
                answer(json!({"ok": false, "error": "missing_scope", "needed": scope}))
            }
            Self::Malformed(code, why) => {
                let details = json!({"messages": [format!("[ERROR] {why}")]});
                answer(json!({"ok": false, "error": code, "response_metadata": details}))
                    .violation(format!("{code}: {why}"))
            }
        }
    }
}

pub(super) fn serve(
    workspace: &mut Workspace,
    sockets: &Sockets,
    hosts: &Hosts,
    request: &Request,
) -> Answer {
    let is_post = request.method == "POST";
    let route = request.path.trim_start_matches('/').split_once('/');
    match route.filter(|(segment, _)| hosts.serves(segment, request)) {
        Some(("api", method)) => {
            let outcome = call(workspace, sockets, hosts, method, request);
            let answer = outcome.map_or_else(|refusal| refusal.into_answer(200), success);
            answer.header("x-oauth-scopes", workspace.scopes.join(","))
        }
        Some(("upload", id)) if is_post => files::receive(workspace, id, request),
        Some((kind @ ("files-pri" | "files-tmb" | "files-signed"), rest)) if !is_post => {
            files::download(workspace, kind, rest.trim_end_matches("/download"), request)
        }
        Some(("signin", _)) if !is_post => {
            Answer::text(200, "<html>Sign in</html>").header("content-type", "text/html")
        }
        Some(("respond", _)) if is_post => response_url::respond(workspace, request),
        _ => Answer::text(404, "Not Found").violation("no such endpoint"),
    }
}

fn success(mut body: Value) -> Answer {
    body["ok"] = json!(true);
    let was_cut = body["warning"] == "message_truncated";
    let answer = Answer::json(200, body);
    if was_cut { answer.violation("the text was cut at 40,000 characters") } else { answer }
}

fn call(
    workspace: &mut Workspace,
    sockets: &Sockets,
    hosts: &Hosts,
    method: &str,
    request: &Request,
) -> Outcome {
    let args = Args::read(method, request)?;
    let is_for_apps = method == "apps.connections.open";
    match (request.credential("Bearer").or(args.form_token().filter(|_| !is_for_apps)), is_for_apps)
    {
        (Some(APP_TOKEN), true) | (Some(BOT_TOKEN | ROTATED_BOT_TOKEN), false) => {}
        (Some(APP_TOKEN | BOT_TOKEN), _) => return Err(Refusal::State("not_allowed_token_type")),
        (Some(_), _) => return Err(Refusal::State("invalid_auth")),
        (None, _) => return Err(malformed("not_authed", "no token was sent")),
    }
    match method.split_once('.') {
        Some(("chat" | "assistant", _)) => require_scope(workspace, "chat:write")?,
        Some(("files", _)) => require_scope(workspace, "files:write")?,
        Some(("reactions", _)) => require_scope(workspace, "reactions:write")?,
        Some(("users", _)) => require_scope(workspace, "users:read")?,
        Some(("usergroups", _)) => require_scope(workspace, "usergroups:read")?,
        _ => {}
    }
    match method {
        "auth.test" => Ok(json!({
            "url": TEAM_URL,
            "team": "Acme",
            "team_id": TEAM,
            "user": "tollgate",
            "user_id": BOT_USER,
            "bot_id": BOT_ID,
            "is_enterprise_install": false,
        })),
        "apps.connections.open" => {
            Ok(json!({"url": sockets.issue_url(&hosts.socket.public_origin())}))
        }
        "usergroups.users.list" => {
            let users = workspace.usergroups.get(args.required("usergroup")?);
            Ok(json!({"users": users.ok_or(Refusal::State("no_such_subteam"))?}))
        }
        "chat.postMessage" => chat::post_message(workspace, &args),
        "chat.postEphemeral" => chat::post_ephemeral(workspace, &args),
        "users.info" => user(workspace, args.required("user")?),
        "reactions.add" => chat::react(workspace, &args, true),
        "reactions.remove" => chat::react(workspace, &args, false),
        "assistant.threads.setStatus" => chat::set_status(workspace, &args),
        "chat.update" => chat::update(workspace, &args),
        "conversations.history" => conversations::history(workspace, &args),
        "conversations.replies" => conversations::replies(workspace, &args),
        "conversations.open" => conversations::open(workspace, &args),
        "conversations.info" => conversations::info(workspace, &args),
        "views.open" => views::open(workspace, &args),
        "views.publish" => views::publish(workspace, &args),
        "files.getUploadURLExternal" => files::begin(workspace, &args, hosts),
        "files.completeUploadExternal" => files::complete(workspace, &args),
        _ => Err(malformed("unknown_method", method)),
    }
}

/// `U0REQ` is "Requester".
fn user(workspace: &Workspace, id: &str) -> Outcome {
    if !is_user(id) {
        return Err(Refusal::State("user_not_found"));
    }
    let name = name_of(id);
    let real_name = name[..1].to_uppercase() + &name[1..];
    let profile = json!({"real_name": real_name, "display_name": ""});
    let account = workspace.accounts.get(id).copied();
    let user = match account {
        Some(Account::Invisible) => return Err(Refusal::State("user_not_visible")),
        Some(Account::External) => {
            json!({"id": id, "team_id": "T0PARTNER", "name": name, "profile": profile})
        }
        None | Some(Account::Guest | Account::SingleChannelGuest) => json!({
            "id": id,
            "team_id": TEAM,
            "name": name,
            "real_name": real_name,
            "tz": ZONE,
            "profile": profile,
            "deleted": false,
            "is_restricted": account.is_some(),
            "is_ultra_restricted": account == Some(Account::SingleChannelGuest),
        }),
    };
    Ok(json!({"user": user}))
}

fn require_scope(workspace: &Workspace, scope: &'static str) -> Result<(), Refusal> {
    if workspace.has_scope(scope) { Ok(()) } else { Err(Refusal::MissingScope(scope)) }
}

/// A channel that the bot can see.
fn visible(workspace: &Workspace, id: &str) -> Result<Channel, Refusal> {
    if is_user(id) {
        return Err(malformed("channel_not_found", format!("{id} is a user, not a conversation")));
    }
    let channel = workspace.channels.get(id).filter(|channel| channel.member || !channel.private);
    channel.copied().ok_or(Refusal::State("channel_not_found"))
}

/// A channel that the bot is in.
fn joined(workspace: &Workspace, id: &str) -> Result<Channel, Refusal> {
    let channel = visible(workspace, id)?;
    if channel.member { Ok(channel) } else { Err(Refusal::State("not_in_channel")) }
}
