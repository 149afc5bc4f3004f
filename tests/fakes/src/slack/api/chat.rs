//! Posting and updating messages.

use serde_json::{Value, json};

use super::{Args, Outcome, Refusal, joined, malformed, visible};
use crate::slack::workspace::{Workspace, is_user};
use crate::slack::{BOT_USER, Message, blocks};

const MAX_POSTED_CHARS: usize = 40_000;
const MAX_UPDATED_CHARS: usize = 4_000;

pub(super) fn post_message(workspace: &mut Workspace, args: &Args) -> Outcome {
    let mut message = compose(args, args.required("channel")?)?;
    if is_user(&message.channel) {
        message.channel = workspace.open_dm(&message.channel);
    }
    check_may_post(workspace, &message.channel)?;
    check_size(workspace, &message)?;
    message.thread_ts = thread_root(workspace, &message.channel, args)?;
    let mut answer = json!({"channel": message.channel});
    message.metadata = metadata(workspace, args, &mut answer)?;
    if message.fallback.chars().count() > MAX_POSTED_CHARS {
        message.fallback = message.fallback.chars().take(MAX_POSTED_CHARS).collect();
        answer["warning"] = json!("message_truncated");
    }
    let message = workspace.post(message);
    (answer["ts"], answer["message"]) = (json!(message.ts), message.to_json(true));
    Ok(answer)
}

pub(super) fn post_ephemeral(workspace: &mut Workspace, args: &Args) -> Outcome {
    let (mut message, user) = (compose(args, args.required("channel")?)?, args.required("user")?);
    if !is_user(user) {
        return Err(malformed("user_not_found", user));
    }
    check_may_post(workspace, &message.channel)?;
    message.thread_ts = thread_root(workspace, &message.channel, args)?;
    Ok(json!({"message_ts": workspace.post_ephemeral(user, message).ts}))
}

pub(super) fn update(workspace: &mut Workspace, args: &Args) -> Outcome {
    let (channel, ts) = (args.required("channel")?, args.required("ts")?);
    let new = compose(args, channel)?;
    if new.fallback.chars().count() > MAX_UPDATED_CHARS {
        return Err(malformed("msg_too_long", "an update's text is over 4,000 characters"));
    }
    visible(workspace, channel)?;
    check_size(workspace, &new)?;
    let mut answer = json!({"channel": channel, "ts": ts});
    let metadata = metadata(workspace, args, &mut answer)?;
    let message = workspace.message(channel, ts).ok_or(Refusal::State("message_not_found"))?;
    if message.user != BOT_USER {
        return Err(malformed("cant_update_message", format!("{ts} is by {}", message.user)));
    }
    if args.json("blocks")?.is_some() {
        message.blocks = new.blocks;
        blocks::fill_ids(&mut message.blocks);
    }
    if !new.fallback.is_empty() {
        message.fallback = new.fallback;
    }
    message.metadata = metadata.or(message.metadata.take());
    message.link_names = new.link_names;
    message.edits += 1;
    (answer["text"], answer["message"]) = (json!(message.fallback), message.to_json(true));
    Ok(answer)
}

pub(super) fn react(workspace: &mut Workspace, args: &Args, is_on: bool) -> Outcome {
    let (channel, name) = (args.required("channel")?, args.required("name")?);
    joined(workspace, channel)?;
    let message = workspace.message(channel, args.required("timestamp")?);
    let reactions = &mut message.ok_or(Refusal::State("message_not_found"))?.reactions;
    match (reactions.iter().position(|it| it == name), is_on) {
        (Some(_), true) => return Err(Refusal::State("already_reacted")),
        (None, false) => return Err(Refusal::State("no_reaction")),
        (None, true) => reactions.push(name.into()),
        (Some(place), false) => drop(reactions.remove(place)),
    }
    Ok(json!({}))
}

/// The bot's message that these arguments describe, with its text and blocks checked.
pub(crate) fn compose(args: &Args, channel: &str) -> Result<Message, Refusal> {
    let mut message = Message::new(BOT_USER, channel, args.text("text").unwrap_or_default());
    message.link_names = args.flag("link_names");
    if let Some(given) = args.json("blocks")? {
        blocks::check_message(&given).map_err(|(code, why)| malformed(code, why))?;
        message.blocks = blocks::list(&given).to_vec();
    }
    if message.fallback.is_empty() && message.blocks.is_empty() {
        return Err(malformed("no_text", "neither text nor blocks"));
    }
    Ok(message)
}

fn check_size(workspace: &Workspace, message: &Message) -> Result<(), Refusal> {
    match workspace.blocks_cap {
        Some(cap) if json!(message.blocks).to_string().len() > cap => {
            Err(Refusal::State("msg_blocks_too_long"))
        }
        _ => Ok(()),
    }
}

fn check_may_post(workspace: &Workspace, channel: &str) -> Result<(), Refusal> {
    let check = if workspace.has_scope("chat:write.public") { visible } else { joined };
    check(workspace, channel).map(drop)
}

/// The thread that `thread_ts` names. A reply to a deleted message lands in the channel.
pub(super) fn thread_root(
    workspace: &mut Workspace,
    channel: &str,
    args: &Args,
) -> Result<Option<String>, Refusal> {
    let Some(ts) = args.text("thread_ts").filter(|ts| !workspace.deleted.contains(*ts)) else {
        return Ok(None);
    };
    match workspace.message(channel, ts) {
        Some(parent) => Ok(Some(parent.root_ts().to_owned())),
        None => Err(malformed("invalid_thread_ts", format!("{channel} has no message {ts}"))),
    }
}

/// The metadata to keep. If it is dropped, `answer` gains a warning.
fn metadata(
    workspace: &Workspace,
    args: &Args,
    answer: &mut Value,
) -> Result<Option<Value>, Refusal> {
    let Some(metadata) = args.json("metadata")? else {
        return Ok(None);
    };
    if !metadata["event_type"].is_string() || !metadata["event_payload"].is_object() {
        return Err(malformed("invalid_metadata_format", "needs event_type and event_payload"));
    }
    if workspace.drops_metadata {
        answer["warning"] = json!("invalid_metadata_schema");
        return Ok(None);
    }
    Ok(Some(metadata))
}

/// An empty status removes the line.
pub(super) fn set_status(workspace: &mut Workspace, args: &Args) -> Outcome {
    let (channel, thread) = (args.required("channel_id")?, args.required("thread_ts")?);
    joined(workspace, channel)?;
    if !workspace.messages.iter().any(|it| (&*it.channel, &*it.ts) == (channel, thread)) {
        return Err(Refusal::State("invalid_thread_ts"));
    }
    let status = args
        .text_or_empty("status")
        .ok_or_else(|| malformed("invalid_arguments", "missing required field: status"))?;
    workspace.statuses.push((thread.into(), status.into()));
    Ok(json!({}))
}
