//! What an ack's payload does: a command's shows a message, and a submission's closes, replaces
//! or annotates the modal. One that Slack could not use is a violation.

use serde_json::{Value, json};

use super::{Delivery, Kind};
use crate::slack::api::{Args, compose};
use crate::slack::workspace::Workspace;
use crate::slack::{Modal, Slack, blocks};

impl Slack {
    pub(super) fn apply_ack(&self, delivery: &Delivery, ack: &Value) {
        let workspace = &mut self.workspace.lock();
        let ack = if *ack == json!({}) { &Value::Null } else { ack };
        let applied = match delivery.kind {
            Kind::Command if !ack.is_null() => show_message(workspace, delivery, ack),
            Kind::Submission => settle_modal(workspace, delivery, ack),
            _ => Ok(()),
        };
        if let Err(why) = applied {
            self.violations.lock().push(format!("ack of a {:?}: {why}", delivery.kind));
        }
    }
}

fn show_message(workspace: &mut Workspace, delivery: &Delivery, ack: &Value) -> Result<(), String> {
    let args = Args::from_json(if ack.is_string() { json!({"text": ack}) } else { ack.clone() });
    let channel = delivery.payload["channel_id"].as_str().unwrap_or_default();
    let message = compose(&args, channel).map_err(|refusal| refusal.into_answer(200).body)?;
    match ack["response_type"].as_str() {
        Some("in_channel") => workspace.post(message),
        _ => workspace.post_ephemeral(&delivery.user, message),
    };
    Ok(())
}

fn settle_modal(workspace: &mut Workspace, delivery: &Delivery, ack: &Value) -> Result<(), String> {
    let view = &delivery.payload["view"];
    let id = view["id"].as_str().unwrap_or_default();
    match ack["response_action"].as_str() {
        Some("errors") => return check_errors(view, &ack["errors"]),
        Some(action @ ("update" | "push")) => {
            let id = if action == "push" { workspace.next_id("V") } else { id.to_owned() };
            workspace.modals.insert(delivery.user.clone(), Modal::new(&id, ack["view"].clone())?);
        }
        action if action == Some("clear") || ack.is_null() => {
            workspace.modals.retain(|_, modal| modal.id != id);
        }
        _ => return Err(format!("{ack} has no known response_action")),
    }
    Ok(())
}

fn check_errors(view: &Value, errors: &Value) -> Result<(), String> {
    let errors = errors.as_object().filter(|errors| !errors.is_empty()).ok_or("no errors given")?;
    for (id, text) in errors {
        let is_its_input = |block: &Value| block["type"] == "input" && block["block_id"] == *id;
        if !blocks::list(&view["blocks"]).iter().any(is_its_input) || !text.is_string() {
            return Err(format!("the error for `{id}` must be a string and name an input block"));
        }
    }
    Ok(())
}
