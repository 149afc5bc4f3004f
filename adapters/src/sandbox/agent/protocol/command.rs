//! A team's own program: it gets the prompt, and what it prints is its transcript.

use tollgate_workflows::live::{ChecklistItem, ItemState};

use super::{Opening, Protocol, Turn};

const MAX_ITEMS: usize = 100;

pub(super) struct Command {
    prompt: String,
    checklist: Vec<ChecklistItem>,
    /// The lines after a question are its options, which nobody is to see before its gate is open.
    has_asked: bool,
}

impl Command {
    pub(super) fn new(opening: Opening) -> Self {
        Self { prompt: opening.prompt, checklist: Vec::new(), has_asked: false }
    }
}

impl Protocol for Command {
    fn open(&mut self, turn: &mut Turn) {
        turn.send_text(std::mem::take(&mut self.prompt));
        turn.end_input();
    }

    /// A line of a Markdown task list adds to the checklist, or changes the item with that text.
    fn read(&mut self, line: &[u8], turn: &mut Turn) {
        let line = String::from_utf8_lossy(line);
        self.has_asked |=
            line.trim_start_matches(|it: char| !it.is_alphanumeric()).starts_with("QUESTION");
        if self.has_asked {
            return;
        }
        let marks = [("- [ ] ", ItemState::Pending), ("- [x] ", ItemState::Completed)];
        let item = marks.iter().find_map(|(mark, state)| Some((line.strip_prefix(mark)?, *state)));
        let Some((text, state)) = item else { return turn.show_words(&line) };
        match self.checklist.iter().position(|it| it.text == text) {
            Some(place) => self.checklist[place].state = state,
            None if self.checklist.len() < MAX_ITEMS => {
                self.checklist.push(ChecklistItem { text: text.into(), state });
            }
            None => return,
        }
        turn.set_checklist(self.checklist.clone());
    }
}
