//! One turn of any agent: its progress, its transcript, what it has been sent, and its result.
//! Secrets are hidden in each text as it comes, before it is cut.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tollgate_workflows::live::{Action, ChecklistItem, Doing, LiveProgress, TranscriptItem};
use tollgate_workflows::markdown::{clip, compile, end_of, visible};

use crate::Secrets;
use crate::sandbox::supervisor::Feed;

const MAX_TEXT_CHARS: usize = 20_000;
const MAX_SUBJECT_CHARS: usize = 2_000;
const MAX_OUTPUT_CHARS: usize = 4_000;
const MAX_CHECKLIST_ITEMS: usize = 100;
const MAX_OPEN_TOOLS: usize = 100;
/// Beyond this, the oldest items are left out.
const MAX_TRANSCRIPT_BYTES: usize = 1 << 20;

pub(in crate::sandbox::agent) struct Turn {
    secrets: Secrets,
    /// `None` once the agent's input has ended.
    feed: Option<UnboundedSender<Feed>>,
    /// The messages that it has been sent and has not taken, by their last statement's number.
    untaken: BTreeMap<u32, String>,
    taken: u32,
    /// A message counts as heard only once a result has followed it.
    heard: u32,
    checklist: Vec<ChecklistItem>,
    doing: Option<Doing>,
    /// By the agent's ids, oldest first.
    open_tools: Vec<(String, Doing)>,
    /// Lines of JSON.
    transcript: VecDeque<String>,
    transcript_bytes: usize,
    left_out: u64,
    verdict: Option<Result<String, String>>,
    session: Option<String>,
    has_acted: bool,
}

pub(in crate::sandbox::agent) struct Ending {
    /// Its last message, or why it says that it failed.
    pub(in crate::sandbox::agent) verdict: Option<Result<String, String>>,
    pub(in crate::sandbox::agent) heard: u32,
    pub(in crate::sandbox::agent) session: Option<String>,
    pub(in crate::sandbox::agent) transcript: String,
    /// It has said something or used a tool.
    pub(in crate::sandbox::agent) has_acted: bool,
}

impl Turn {
    pub(super) fn new(feed: UnboundedSender<Feed>, through: u32, secrets: Secrets) -> Self {
        Self {
            secrets,
            feed: Some(feed),
            untaken: BTreeMap::new(),
            taken: through,
            heard: through,
            checklist: Vec::new(),
            doing: None,
            open_tools: Vec::new(),
            transcript: VecDeque::new(),
            transcript_bytes: 0,
            left_out: 0,
            verdict: None,
            session: None,
            has_acted: false,
        }
    }

    pub(super) fn send(&self, message: &Value) {
        self.send_text(format!("{message}\n"));
    }

    pub(super) fn send_text(&self, text: String) {
        self.feed(Feed::Input(text));
    }

    pub(super) fn end_input(&mut self) {
        self.feed(Feed::EndOfInput);
        self.feed = None;
    }

    fn feed(&self, next: Feed) {
        // The agent may have ended.
        let _ = self.feed.as_ref().map(|feed| feed.send(next));
    }

    pub(super) fn note_session(&mut self, id: &str) {
        self.session = Some(id.to_owned()).filter(|id| !id.is_empty());
    }

    /// `None` once nothing can be sent.
    pub(super) fn sent_through(&self) -> Option<u32> {
        self.feed.as_ref().map(|_| self.untaken.keys().last().copied().unwrap_or(self.taken))
    }

    pub(super) fn expect(&mut self, through: u32, text: &str, files: Vec<(PathBuf, Vec<u8>)>) {
        files.into_iter().for_each(|(path, content)| self.feed(Feed::File(path, content)));
        self.untaken.insert(through, text.into());
    }

    /// The agent has taken the message that ends with this statement. One that has overtaken another
    /// does not count, since the record only says how far the agent has got.
    pub(super) fn take(&mut self, through: u32) {
        if let Some(first) = self.untaken.first_entry().filter(|first| *first.key() == through) {
            let text = first.remove();
            self.taken = through;
            self.keep(&TranscriptItem::Heard { text: self.cleaned(&text, MAX_TEXT_CHARS) });
        }
    }

    pub(super) fn has_untaken(&self) -> bool {
        !self.untaken.is_empty()
    }

    pub(super) fn think(&mut self) {
        self.doing = Some(Doing { action: Action::Think, subject: String::new() });
    }

    pub(super) fn say(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.has_acted = true;
            let text = self.cleaned(text.trim(), MAX_TEXT_CHARS);
            self.show_words(&text);
            self.keep(&TranscriptItem::Said { text });
        }
    }

    /// A signal is not shown: people would answer a question before its gate is open.
    pub(super) fn show_words(&mut self, text: &str) {
        static SIGNAL: LazyLock<Regex> = LazyLock::new(|| compile(r"^\W*[A-Z][A-Z_\\]{5,}\b"));
        let first = text.lines().find(|line| !line.trim().is_empty());
        if let Some(line) = first.filter(|line| !SIGNAL.is_match(line)) {
            let subject = self.cleaned(line, MAX_SUBJECT_CHARS);
            self.doing = Some(Doing { action: Action::Say, subject });
        }
    }

    /// It also corrects what is known of a tool that has begun.
    pub(super) fn begin_tool(&mut self, id: &str, action: Action, subject: &str) {
        self.has_acted = true;
        let doing = Doing { action, subject: self.cleaned(subject, MAX_SUBJECT_CHARS) };
        self.open_tools.retain(|(other, _)| other != id);
        if self.open_tools.len() < MAX_OPEN_TOOLS {
            self.open_tools.push((id.into(), doing));
        }
    }

    pub(super) fn open_tool(&self, id: &str) -> Option<&Doing> {
        self.open_tools.iter().find(|(other, _)| other == id).map(|(_, doing)| doing)
    }

    pub(super) fn end_tool(&mut self, id: &str, output: &str, has_failed: bool) {
        let Some(place) = self.open_tools.iter().position(|(other, _)| other == id) else { return };
        let (_, Doing { action, subject }) = self.open_tools.remove(place);
        let output = Some(end_of(&visible(&self.hidden(output)), MAX_OUTPUT_CHARS));
        self.keep(&TranscriptItem::Tool { action, subject, output, has_failed });
        self.think();
    }

    pub(super) fn set_checklist(&mut self, items: impl IntoIterator<Item = ChecklistItem>) {
        let cleaned = |it: ChecklistItem| ChecklistItem { text: self.cleaned(&it.text, 300), ..it };
        let items = Vec::from_iter(items.into_iter().take(MAX_CHECKLIST_ITEMS).map(cleaned));
        if items != self.checklist {
            self.checklist.clone_from(&items);
            self.keep(&TranscriptItem::Checklist { items });
        }
    }

    /// The agent's input ends with its result. If a message has led to a second result, the signals
    /// of both count.
    pub(super) fn finish(&mut self, verdict: Result<&str, &str>, earlier: Option<&str>) {
        let said = |said: &str| self.hidden(&earlier.into_iter().chain([said]).join("\n\n"));
        self.verdict = Some(verdict.map(said).map_err(|reason| self.hidden(reason)));
        self.heard = self.taken;
        self.end_input();
    }

    /// The agent has taken up work again. Gives what its result was, if that was a success.
    pub(super) fn go_on(&mut self) -> Option<String> {
        self.verdict.take()?.ok()
    }

    /// An agent may still work on a message that it has not taken yet.
    pub(super) fn is_over(&self) -> bool {
        self.verdict.as_ref().is_some_and(|it| it.is_err() || !self.has_untaken())
    }

    /// No message that waits will be taken any more.
    pub(super) fn give_up_untaken(&mut self) {
        self.untaken.clear();
    }

    pub(super) fn progress(&self) -> LiveProgress {
        let doing = self.open_tools.last().map(|(_, doing)| doing).or(self.doing.as_ref());
        LiveProgress {
            checklist: self.checklist.clone(),
            doing: doing.cloned(),
            ..Default::default()
        }
    }

    pub(super) fn into_ending(mut self) -> Ending {
        for (_, Doing { action, subject }) in std::mem::take(&mut self.open_tools) {
            self.keep(&TranscriptItem::Tool { action, subject, output: None, has_failed: false });
        }
        let gap =
            (self.left_out > 0).then(|| line(&TranscriptItem::LeftOut { count: self.left_out }));
        let Self { verdict, heard, session, transcript, has_acted, .. } = self;
        let transcript = gap.into_iter().chain(transcript).collect();
        Ending { verdict, heard, session, transcript, has_acted }
    }

    fn keep(&mut self, item: &TranscriptItem) {
        let line = line(item);
        self.transcript_bytes += line.len();
        self.transcript.push_back(line);
        while self.transcript_bytes > MAX_TRANSCRIPT_BYTES {
            self.transcript_bytes -= self.transcript.pop_front().map_or(0, |it| it.len());
            self.left_out += 1;
        }
    }

    fn hidden(&self, text: &str) -> String {
        self.secrets.redact_line(text)
    }

    fn cleaned(&self, text: &str, max_chars: usize) -> String {
        clip(&self.hidden(&visible(text)), max_chars)
    }
}

fn line(item: &TranscriptItem) -> String {
    format!("{}\n", json!(item))
}
