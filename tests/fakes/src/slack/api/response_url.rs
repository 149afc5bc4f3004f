//! The `response_url` of a command or click: five uses, private unless told otherwise, and no
//! need for the bot to be in the channel.

use serde_json::json;

use super::{Args, Refusal, compose, malformed};
use crate::slack::workspace::Workspace;
use crate::slack::{Message, blocks};
use crate::wire::{Answer, Request};

const MAX_USES: usize = 5;

pub(super) fn respond(workspace: &mut Workspace, request: &Request) -> Answer {
    match apply(workspace, request) {
        Ok(()) => Answer::json(200, json!({"ok": true})),
        Err(refusal @ Refusal::Malformed(..)) => refusal.into_answer(400),
        Err(refusal) => refusal.into_answer(404),
    }
}

fn apply(workspace: &mut Workspace, request: &Request) -> Result<(), Refusal> {
    let body = request.json_object().ok_or(malformed("invalid_payload", "not a JSON object"))?;
    let args = Args::from_json(body);
    let url = workspace.response_urls.get_mut(&request.path);
    let url = url.ok_or(malformed("invalid_url", "no delivery carried this address"))?;
    url.uses += 1;
    if url.uses > MAX_USES {
        return Err(Refusal::State("used_url"));
    }
    let url = url.clone();
    if let Some(ts) = url.original.as_ref().filter(|_| args.flag("delete_original")) {
        workspace.delete(&url.channel, ts);
        return Ok(());
    }
    let mut new = compose(&args, &url.channel)?;
    // After a click, Slack replaces the clicked message unless it is told not to.
    let replaces = args.json("replace_original")?.is_none() || args.flag("replace_original");
    if let Some(old) =
        url.original.filter(|_| replaces).and_then(|ts| workspace.message(&url.channel, &ts))
    {
        blocks::fill_ids(&mut new.blocks);
        *old = Message {
            fallback: new.fallback,
            blocks: new.blocks,
            edits: old.edits + 1,
            ..old.clone()
        };
        return Ok(());
    }
    new.thread_ts = args.text("thread_ts").map(String::from);
    match args.text("response_type") {
        Some("in_channel") => workspace.post(new),
        _ => workspace.post_ephemeral(&url.user, new),
    };
    Ok(())
}
