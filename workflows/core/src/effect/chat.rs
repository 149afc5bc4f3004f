//! The chat: where people are shown cards, and where threads are read for a model.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tollgate_events::run::Posted;
use tollgate_events::{Digest, Text, Timestamp};

use super::port::port;
use crate::card::Card;

port! {
    pub trait Chat for ChatCall => Fallible;
    repeatable {
        fn edit_card(EditCard) -> Edited;
        /// It also succeeds if nothing had to change, or the message is gone.
        fn react(React) -> ();
        fn read_thread(ReadThread) -> Transcript;
        /// Gives `None` if it has been deleted.
        fn read_message(ReadMessage) -> Option<ThreadMessage>;
        /// It also succeeds if the chat cannot show one there.
        fn show_status(ShowStatus) -> ();
    }
    findable {
        fn post_card / find_card(PostCard) -> PostedCard;
        fn post_qr_code / find_qr_code(PostQrCode) -> ();
    }
}

#[derive(Clone, Debug)]
pub struct PostCard {
    pub to: Destination,
    pub card: Card,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Channel(String),
    Thread(Posted),
    /// A private message to the person with this id.
    Direct(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PostedCard {
    pub posted: Posted,
    /// An earlier attempt had posted it, with whatever the card showed then.
    pub found: bool,
}

#[derive(Clone, Debug)]
pub struct EditCard {
    pub message: Posted,
    pub card: Card,
    /// The card is how a person hears of a failure to post, so no other card can report on it.
    pub last_resort: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edited {
    Done,
    /// Someone has deleted the message.
    Gone,
}

/// Adds or removes the reaction that shows that someone's message is being worked on.
#[derive(Clone, Debug)]
pub struct React {
    pub channel: String,
    pub message: String,
    pub is_on: bool,
}

/// Sets the line under a thread that says what Tollgate is doing. An empty text removes it, and so
/// does the chat after [`Self::LASTS`].
#[derive(Clone, Debug, PartialEq)]
pub struct ShowStatus {
    pub thread: Posted,
    pub text: String,
}

impl ShowStatus {
    pub const LASTS: Duration = Duration::from_mins(2);
}

/// Reads one message of a thread, with its files.
#[derive(Clone, Debug)]
pub struct ReadMessage {
    pub thread: Posted,
    pub id: String,
}

/// Shows a link as the image of a QR code.
#[derive(Clone, Debug)]
pub struct PostQrCode {
    pub thread: Posted,
    pub title: String,
    pub link: String,
}

/// Reads the messages after `after`, up to and including `until`.
#[derive(Clone, Debug)]
pub struct ReadThread {
    pub thread: Posted,
    pub after: Option<String>,
    pub until: String,
    /// The id of the person whose time zone is wanted.
    pub asker: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    /// Oldest first.
    pub messages: Vec<ThreadMessage>,
    /// How many are left out after the first, since the thread is over the chat's limit on size.
    pub omitted: usize,
    /// The asker's time zone, such as `Asia/Seoul`.
    pub zone: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadMessage {
    pub id: String,
    pub at: Timestamp,
    /// A name.
    pub author: String,
    pub is_bot: bool,
    /// Its author may not use Tollgate, or the chat has not said who they are.
    pub is_guest: bool,
    /// The marker of the job that posted it, if Tollgate's own account did.
    pub marker: Option<String>,
    /// With names in place of ids, every link's address, and what its blocks show.
    pub text: String,
    /// Attachments and forwarded messages, each with its author if it has one.
    pub quoted: Vec<String>,
    pub files: Vec<SharedFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedFile {
    pub name: String,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    Picture(Digest),
    /// Why it was not read, and what to do.
    Unread(Text),
}
