//! What the fake Slack holds: channels, messages, modals, and the short-lived handles that it
//! gives out with each delivery.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use tokio::time::Instant;

use super::{
    APPROVER, Account, BOT_USER, BYSTANDER, CHANNEL, File, Message, Modal, REQUESTER, blocks,
};

const SCOPES: &str = "app_mentions:read channels:history channels:read chat:write commands \
    files:read files:write groups:history groups:read im:history im:read im:write mpim:history mpim:read \
    reactions:write usergroups:read users:read";

#[derive(Default)]
pub(super) struct Workspace {
    pub(super) channels: HashMap<String, Channel>,
    pub(super) usergroups: HashMap<String, Vec<String>>,
    /// By user. Anybody else is a member.
    pub(super) accounts: HashMap<String, Account>,
    pub(super) scopes: Vec<String>,
    pub(super) page_cap: usize,
    pub(super) drops_metadata: bool,
    pub(super) messages: Vec<Message>,
    /// Each line that was set under a thread, with the `ts` of its root.
    pub(super) statuses: Vec<(String, String)>,
    pub(super) deleted: HashSet<String>,
    /// By user.
    pub(super) ephemerals: HashMap<String, Vec<Message>>,
    /// By user.
    pub(super) modals: HashMap<String, Modal>,
    /// By user: the blocks of their Home tab, as a message that holds them.
    pub(super) homes: HashMap<String, Message>,
    pub(super) triggers: HashMap<String, Trigger>,
    /// By path.
    pub(super) response_urls: HashMap<String, ResponseUrl>,
    /// By file id.
    pub(super) uploads: HashMap<String, Upload>,
    /// The messages that will show completed uploads, which Slack posts some time later.
    pub(super) shares: Vec<Message>,
    pub(super) holds_shares: bool,
    /// A limit on a message's blocks, in bytes of JSON, that a client cannot know of.
    pub(super) blocks_cap: Option<usize>,
    last_micros: i64,
    last_serial: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Channel {
    pub(super) private: bool,
    pub(super) member: bool,
}

pub(super) struct Trigger {
    pub(super) user: String,
    pub(super) sent: Instant,
    pub(super) used: bool,
}

#[derive(Clone)]
pub(super) struct ResponseUrl {
    pub(super) user: String,
    pub(super) channel: String,
    /// The message that was clicked.
    pub(super) original: Option<String>,
    pub(super) uses: usize,
}

pub(super) struct Upload {
    pub(super) file: File,
    pub(super) length: usize,
    pub(super) received: bool,
}

pub(super) fn is_user(id: &str) -> bool {
    id.starts_with('U')
}

pub(super) fn dm_id(user: &str) -> String {
    user.replacen('U', "D", 1)
}

pub(super) fn name_of(id: &str) -> String {
    match id {
        REQUESTER => "requester".into(),
        APPROVER => "approver".into(),
        BYSTANDER => "bystander".into(),
        BOT_USER => "tollgate".into(),
        CHANNEL => "eng".into(),
        _ => id.to_lowercase(),
    }
}

/// A `ts` as a number that orders; the fraction may be short or absent.
pub(super) fn micros(ts: &str) -> Option<u128> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, ""));
    format!("{seconds}{fraction:0<6.6}").parse().ok()
}

impl Workspace {
    pub(super) fn new() -> Self {
        Self {
            channels: HashMap::from([(CHANNEL.into(), Channel { private: false, member: true })]),
            scopes: SCOPES.split_whitespace().map(String::from).collect(),
            page_cap: 1000,
            ..Self::default()
        }
    }

    /// The present time, and later than any `ts` before it.
    pub(super) fn next_ts(&mut self) -> String {
        self.last_micros = Timestamp::now().as_microsecond().max(self.last_micros + 1);
        format!("{}.{:06}", self.last_micros / 1_000_000, self.last_micros % 1_000_000)
    }

    pub(super) fn next_id(&mut self, prefix: &str) -> String {
        self.last_serial += 1;
        format!("{prefix}{:08}", self.last_serial)
    }

    pub(super) fn has_scope(&self, scope: &str) -> bool {
        self.scopes.iter().any(|granted| granted == scope)
    }

    pub(super) fn open_dm(&mut self, user: &str) -> String {
        self.channels.insert(dm_id(user), Channel { private: true, member: true });
        dm_id(user)
    }

    pub(super) fn message(&mut self, channel: &str, ts: &str) -> Option<&mut Message> {
        self.messages.iter_mut().find(|message| message.channel == channel && message.ts == ts)
    }

    pub(super) fn post(&mut self, mut message: Message) -> Message {
        message.ts = self.next_ts();
        blocks::fill_ids(&mut message.blocks);
        self.messages.push(message.clone());
        message
    }

    pub(super) fn show_shares(&mut self) {
        if !self.holds_shares {
            for share in std::mem::take(&mut self.shares) {
                self.post(share);
            }
        }
    }

    /// Later messages come after it, whatever the clock says.
    pub(super) fn restore(&mut self, message: Message) {
        let micros = message.ts.replace('.', "").parse().unwrap_or_default();
        self.last_micros = self.last_micros.max(micros);
        self.messages.push(message);
    }

    pub(super) fn post_ephemeral(&mut self, user: &str, mut message: Message) -> Message {
        (message.ts, message.ephemeral, message.metadata) = (self.next_ts(), true, None);
        blocks::fill_ids(&mut message.blocks);
        self.ephemerals.entry(user.into()).or_default().push(message.clone());
        message
    }

    pub(super) fn delete(&mut self, channel: &str, ts: &str) {
        self.messages.retain(|message| message.channel != channel || message.ts != ts);
        self.deleted.insert(ts.into());
    }
}
