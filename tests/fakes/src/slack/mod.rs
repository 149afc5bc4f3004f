//! A fake of Slack: the Web API that the product calls (`api`), the rules of Block Kit (`blocks`),
//! and the people who type and click (`person`), over Socket Mode (`socket`) or signed HTTP.
//! This file is how a test arranges the workspace and reads it back.

mod api;
mod blocks;
mod file;
mod hosts;
mod message;
mod modal;
mod person;
mod socket;
#[cfg(test)]
mod tests;
mod workspace;

use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::json;

pub use file::File;
pub use message::Message;
pub use modal::{Input, Modal};
pub use person::{Delivery, Signing};
pub use socket::Sockets;

pub use blocks::{Choice, Select, check_message, check_view};

use crate::locked::Locked;
use crate::wire::{Answer, Server, Violations};
use crate::{Proxy, eventually};
use hosts::Hosts;
use person::Endpoint;
use workspace::{Channel, Workspace};

pub const BOT_TOKEN: &str = "xoxb-fake";
/// Of an app that has token rotation on.
pub const ROTATED_BOT_TOKEN: &str = "xoxe.xoxb-1-fake";
pub const APP_TOKEN: &str = "xapp-fake";
pub const SIGNING_SECRET: &str = "fake-signing-secret";

pub const TEAM: &str = "T0ACME";
pub const TEAM_URL: &str = "https://acme.slack.example/";
pub const APP_ID: &str = "A0TOLLGATE";
/// Our own bot, as a user and as a bot.
pub const BOT_USER: &str = "U0BOT";
pub const BOT_ID: &str = "B0BOT";
/// A public channel that exists from the start, with the bot in it.
pub const CHANNEL: &str = "C0ENG";

/// Any id that starts with `U` is a user; these have names.
pub const REQUESTER: &str = "U0REQ";
pub const APPROVER: &str = "U0APPROVER";
pub const BYSTANDER: &str = "U0BYSTANDER";

/// Everybody's time zone.
pub const ZONE: &str = "Asia/Seoul";

/// How long after a completed upload its message appears.
const SHARE_DELAY: Duration = Duration::from_millis(100);

/// What someone is who is no full member of the workspace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Account {
    Guest,
    SingleChannelGuest,
    /// Of another organisation, in a shared channel. Only their `team_id` shows it.
    External,
    /// Of another organisation, and Slack will not describe them.
    Invisible,
}

pub struct Slack {
    server: Server,
    hosts: Hosts,
    workspace: Locked<Workspace>,
    sockets: Sockets,
    /// Where deliveries go; over a socket when there is none.
    endpoint: Locked<Option<Endpoint>>,
    violations: Violations,
}

impl Slack {
    pub async fn start() -> Self {
        let (workspace, violations) = (Locked::new(Workspace::new()), Violations::default());
        let sockets = Sockets::new(violations.clone());
        let (served, tickets) = (workspace.clone(), sockets.clone());
        let started = Arc::new(OnceLock::new());
        let hosts = started.clone();
        let server = Server::start(axum::Router::new(), violations.clone(), move |request| {
            let hosts = hosts.get().expect("nobody has the address before the start has ended");
            if request.path.ends_with("/files.completeUploadExternal") {
                let workspace = served.clone();
                tokio::spawn(async move {
                    tokio::time::sleep(SHARE_DELAY).await;
                    workspace.lock().show_shares();
                });
            }
            api::serve(&mut served.lock(), &tickets, hosts, request)
        });
        let server = server.await;
        let hosts = Hosts::start(&server, &sockets).await;
        started.get_or_init(|| hosts.clone());
        Self { server, hosts, workspace, sockets, endpoint: Locked::new(None), violations }
    }

    /// Makes it slack.com, with Slack's other hosts, for the proxy's clients.
    pub fn publish(&self, proxy: &Proxy) {
        self.hosts.publish(proxy);
    }

    /// The value for `slack.api_url`.
    pub fn api_url(&self) -> String {
        format!("{}/api", self.public_origin())
    }

    /// The environment that the product needs.
    pub fn env(&self) -> [(&'static str, &'static str); 3] {
        [
            ("SLACK_BOT_TOKEN", BOT_TOKEN),
            ("SLACK_APP_TOKEN", APP_TOKEN),
            ("SLACK_SIGNING_SECRET", SIGNING_SECRET),
        ]
    }

    pub fn sockets(&self) -> &Sockets {
        &self.sockets
    }

    /// Adds a public channel with the bot in it.
    pub fn add_channel(&self, id: &str) {
        self.workspace.lock().channels.insert(id.into(), Channel { private: false, member: true });
    }

    /// Invites the bot to a channel, or removes it.
    pub fn set_member(&self, channel: &str, member: bool) {
        self.workspace.lock().channels.get_mut(channel).expect("a known channel").member = member;
    }

    pub fn set_account(&self, user: &str, account: Account) {
        self.workspace.lock().accounts.insert(user.into(), account);
    }

    pub fn set_usergroup(&self, id: &str, users: &[&str]) {
        let users = users.iter().map(|user| user.to_string()).collect();
        self.workspace.lock().usergroups.insert(id.into(), users);
    }

    /// Replaces the bot's scopes, which are both reported and enforced. It starts with all that
    /// the methods here need, but not `chat:write.public`.
    pub fn set_scopes(&self, scopes: &[&str]) {
        self.workspace.lock().scopes = scopes.iter().map(|scope| scope.to_string()).collect();
    }

    /// Caps each page of history and replies.
    pub fn set_page_cap(&self, messages: usize) {
        self.workspace.lock().page_cap = messages;
    }

    /// Drops the metadata of what is posted from now on, with a warning.
    pub fn set_drop_metadata(&self, dropped: bool) {
        self.workspace.lock().drops_metadata = dropped;
    }

    /// Refuses to post or update a message whose blocks take more bytes of JSON.
    pub fn set_blocks_cap(&self, bytes: usize) {
        self.workspace.lock().blocks_cap = Some(bytes);
    }

    /// While set, an upload succeeds but its message does not appear.
    pub fn hold_shares(&self, held: bool) {
        let mut workspace = self.workspace.lock();
        workspace.holds_shares = held;
        workspace.show_shares();
    }

    /// Puts a message in its channel without sending an event; returns it with its `ts`.
    pub fn plant(&self, mut message: Message) -> Message {
        let mut workspace = self.workspace.lock();
        for file in message.files.iter_mut().filter(|file| file.id.is_empty()) {
            file.host(workspace.next_id("F"), &self.hosts.downloads().public_origin());
        }
        workspace.post(message)
    }

    /// Plants replies by `user` in the thread of `root`: "Reply 1." and so on.
    pub fn plant_replies(&self, user: &str, root: &Message, count: usize) {
        for number in 1..=count {
            self.plant(Message::new(user, &root.channel, &format!("Reply {number}.")).under(root));
        }
    }

    /// Puts back a message of an earlier run, under the `ts` that it had.
    pub fn restore(&self, message: Message) {
        self.workspace.lock().restore(message);
    }

    pub fn delete(&self, message: &Message) {
        self.workspace.lock().delete(&message.channel, &message.ts);
    }

    /// Every message that anyone in its channel can see, replies and DMs too, oldest first.
    pub fn messages(&self) -> Vec<Message> {
        self.workspace.lock().messages.clone()
    }

    /// The newest message that passes `test`, which must not call this fake. It copies no other.
    pub fn newest(&self, test: impl Fn(&Message) -> bool) -> Option<Message> {
        self.workspace.lock().messages.iter().rfind(|message| test(message)).cloned()
    }

    pub fn messages_in(&self, channel: &str) -> Vec<Message> {
        self.messages().into_iter().filter(|message| message.channel == channel).collect()
    }

    /// The whole thread that `message` starts or belongs to.
    pub fn thread(&self, message: &Message) -> Vec<Message> {
        let in_thread = |other: &Message| other.root_ts() == message.root_ts();
        self.messages_in(&message.channel).into_iter().filter(in_thread).collect()
    }

    /// The bot's direct conversation with `user`.
    /// The lines that were set under the message's thread, oldest first.
    pub fn statuses(&self, message: &Message) -> Vec<String> {
        let all = self.workspace.lock().statuses.clone();
        all.into_iter()
            .filter(|(root, _)| root == message.root_ts())
            .map(|(_, line)| line)
            .collect()
    }

    pub fn dms(&self, user: &str) -> Vec<Message> {
        self.messages_in(&workspace::dm_id(user))
    }

    /// What only `user` was shown: by chat.postEphemeral, a response_url or a command's ack.
    pub fn ephemerals(&self, user: &str) -> Vec<Message> {
        self.workspace.lock().ephemerals.get(user).cloned().unwrap_or_default()
    }

    /// The message as it is now; `None` once deleted.
    pub fn current(&self, message: &Message) -> Option<Message> {
        self.workspace.lock().message(&message.channel, &message.ts).cloned()
    }

    /// Waits for a message that passes `test`, and returns the newest such.
    pub async fn wait_message(&self, what: &str, test: impl Fn(&Message) -> bool) -> Message {
        eventually(what, || self.messages().into_iter().rfind(&test)).await
    }

    /// Waits for a message with this button, and returns the newest such.
    pub async fn wait_card(&self, action_id: &str) -> Message {
        let what = format!("a message with the button `{action_id}`");
        self.wait_message(&what, |message| message.has_button(action_id)).await
    }

    /// The modal that `user` has open. A new command or click of theirs closes the previous one.
    pub fn modal(&self, user: &str) -> Option<Modal> {
        self.workspace.lock().modals.get(user).cloned()
    }

    pub async fn wait_modal(&self, user: &str) -> Modal {
        eventually(&format!("a modal for {user}"), || self.modal(user)).await
    }

    /// Slack's way of failing: HTTP 200 with `ok: false`.
    pub fn error(code: &str) -> Answer {
        Answer::json(200, json!({"ok": false, "error": code}))
    }

    pub fn rate_limited(retry_after_secs: u64) -> Answer {
        Answer::json(429, json!({"ok": false, "error": "ratelimited"}))
            .header("retry-after", retry_after_secs)
    }
}

impl Deref for Slack {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Drop for Slack {
    fn drop(&mut self) {
        self.sockets.close_all();
    }
}
