//! An agent's work in terms that name no agent. What it is doing right now is shown and never stored,
//! and its transcript is stored once, when its turn has ended.

use serde::{Deserialize, Serialize};
use tollgate_text::markdown::{clip, one_line, visible};
use tollgate_text::{Text, text};

const MAX_ITEMS: usize = 12;
const MAX_FILES: usize = 8;
const MAX_LINE_CHARS: usize = 120;

/// All of it is the agent's own text, and holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LiveProgress {
    pub checklist: Vec<ChecklistItem>,
    pub doing: Option<Doing>,
    /// The first of the files that it has changed.
    pub files: Vec<String>,
    pub file_count: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChecklistItem {
    pub text: String,
    pub state: ItemState,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemState {
    Pending,
    InProgress,
    Completed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doing {
    pub action: Action,
    /// The command, the path, the words or the tool's name.
    pub subject: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Think,
    Say,
    Run,
    Read,
    Search,
    Edit,
    UseTool,
}

/// One line of the evidence named [`TRANSCRIPT`], as JSON. It is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TranscriptItem {
    Said {
        text: String,
    },
    /// A message has reached the agent in the middle of its turn.
    Heard {
        text: String,
    },
    /// `output` is `None` if the tool never ended.
    Tool {
        action: Action,
        subject: String,
        output: Option<String>,
        has_failed: bool,
    },
    Checklist {
        items: Vec<ChecklistItem>,
    },
    /// This many items are missing here, since the transcript is over its limit.
    LeftOut {
        count: u64,
    },
}

pub const TRANSCRIPT: &str = "transcript";

impl LiveProgress {
    pub fn with_files(self, mut files: Vec<String>) -> Self {
        let file_count = files.len();
        files.truncate(MAX_FILES);
        Self { files, file_count, ..self }
    }

    pub(crate) fn texts_mut(&mut self) -> Vec<&mut String> {
        let items = self.checklist.iter_mut().map(|it| &mut it.text);
        items
            .chain(self.doing.iter_mut().map(|it| &mut it.subject))
            .chain(&mut self.files)
            .collect()
    }

    /// A long list is shown from just before its first open item.
    pub fn checklist_text(&self) -> Text {
        let all = &self.checklist;
        let done = all.iter().take_while(|it| it.state == ItemState::Completed).count();
        let skipped = done.saturating_sub(1).min(all.len().saturating_sub(MAX_ITEMS));
        let row = |it: &ChecklistItem| {
            let mark = match it.state {
                ItemState::Pending => "☐",
                ItemState::InProgress => "▸",
                ItemState::Completed => "☑",
            };
            Text::from(format!("{mark} {}", short(&it.text)))
        };
        let rows = Text::bullets(all.iter().skip(skipped).take(MAX_ITEMS).map(row));
        let (done, count) =
            (all.iter().filter(|it| it.state == ItemState::Completed).count(), all.len());
        Text::paragraphs([(count > 0).then(|| text!(live_checklist, done, count)), Some(rows)])
    }

    pub fn doing_text(&self) -> Option<Text> {
        let Doing { action, subject } = self.doing.as_ref()?;
        let (words, subject) = (short(subject), Text::code(short(subject)));
        Some(match action {
            Action::Think => text!(live_thinking),
            Action::Say => text!(live_saying, words),
            Action::Run => text!(live_running, subject),
            Action::Read => text!(live_reading, subject),
            Action::Search => text!(live_searching, subject),
            Action::Edit => text!(live_editing, subject),
            Action::UseTool => text!(live_using, subject),
        })
    }

    pub fn files_text(&self) -> Option<Text> {
        let named = self.files.iter().take(MAX_FILES).map(|path| Text::code(short(path)));
        let (paths, more) = (Text::commas(named), self.file_count.saturating_sub(MAX_FILES));
        let paths = if more > 0 { text!(paths_and_more, paths, more) } else { paths };
        (!self.files.is_empty()).then(|| text!(live_files, paths))
    }
}

fn short(text: &str) -> String {
    clip(&one_line(&visible(text)), MAX_LINE_CHARS)
}
