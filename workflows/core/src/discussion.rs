//! A run's discussion: all that was said about it, in order, and how a model is told of it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tollgate_events::Digest;
use tollgate_events::discussion::{Author, Statement, Venue};
use tollgate_text::markdown::{clip, fenced, one_line};

/// How much of what was said earlier a prompt has. People's words have room of their own, so that
/// many rounds of an agent's do not push out an instruction from the start.
const MAX_PEOPLES_CHARS: usize = 50_000;
const MAX_OTHERS_CHARS: usize = 15_000;
/// A prompt has only this much of a statement that is no longer news.
pub const MAX_EARLIER_STATEMENT_CHARS: usize = 6_000;
/// What a statement takes beside its text.
const FRAME_CHARS: usize = 80;
pub const MAX_PICTURES: usize = 8;

#[derive(Debug, Default)]
pub struct Discussion {
    pub(crate) statements: Vec<Statement>,
    /// How many of them a model has had.
    pub(crate) heard: u32,
    /// The numbers of those whose files are not read yet, in order.
    pub(crate) unread: Vec<u32>,
}

/// What has been said since an agent at work last heard anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Steering {
    /// The number of the last statement in it.
    pub through: u32,
    pub text: String,
    pub pictures: Vec<Digest>,
}

impl Discussion {
    /// A statement's number is its place here, from 1.
    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// How many statements are whole. A prompt has no later one.
    pub fn known(&self) -> u32 {
        self.unread.first().map_or(self.statements.len() as u32, |number| number - 1)
    }

    /// The messages for Tollgate that no model has had.
    pub fn waiting(&self) -> impl Iterator<Item = &Statement> {
        self.statements.iter().skip(self.heard as usize).filter(|it| it.is_addressed)
    }

    pub fn has_waiting(&self) -> bool {
        self.has_waiting_after(self.heard)
    }

    pub fn has_waiting_after(&self, number: u32) -> bool {
        self.statements.iter().skip(number.max(self.heard) as usize).any(|it| it.is_addressed)
    }

    /// For a prompt: the latest statements after the one with this number, without the messages that
    /// wait. An agent that goes on with its session knows its own words.
    pub fn earlier(&self, after: u32, has_own_words: bool) -> String {
        let (mut room, mut told) = ([MAX_PEOPLES_CHARS, MAX_OTHERS_CHARS], Vec::new());
        for (number, it) in self.after(after).rev() {
            if self.is_waiting(number, it) || (has_own_words && it.author == Author::Agent) {
                continue;
            }
            let text = clip(&whole(it), MAX_EARLIER_STATEMENT_CHARS);
            let room = &mut room[usize::from(it.person().is_none())];
            *room = room.saturating_sub(text.chars().count() + FRAME_CHARS);
            told.push((*room > 0).then(|| retold(it, &text)));
        }
        let gap = || "(Some of it is left out here.)".to_owned();
        let told = told.into_iter().rev().dedup_by(|a, b| a.is_none() && b.is_none());
        told.map(|it| it.unwrap_or_else(gap)).join("\n\n")
    }

    /// For a prompt: the messages that wait, whole.
    pub fn news(&self) -> String {
        let waiting = self.after(0).filter(|(number, it)| self.is_waiting(*number, it));
        waiting.map(|(_, it)| retold(it, &whole(it))).join("\n\n")
    }

    /// The latest few of the statements after the one with this number.
    pub fn pictures(&self, after: u32) -> Vec<Digest> {
        let all = self.after(after).flat_map(|(_, it)| it.pictures.iter().copied());
        all.rev().unique().take(MAX_PICTURES).collect()
    }

    /// `None` unless a message for Tollgate has come after the statement with this number.
    pub(crate) fn steering(&self, after: u32) -> Option<Steering> {
        self.after(after).find(|(_, it)| it.is_addressed)?;
        let by_people = self.after(after).filter(|(_, it)| it.person().is_some());
        let text = by_people.map(|(_, it)| retold(it, &whole(it))).join("\n\n");
        Some(Steering { through: self.known(), text, pictures: self.pictures(after) })
    }

    fn is_waiting(&self, number: u32, statement: &Statement) -> bool {
        statement.is_addressed && number > self.heard
    }

    /// With their numbers, as far as they may reach a model.
    fn after(&self, number: u32) -> impl DoubleEndedIterator<Item = (u32, &Statement)> {
        let numbered = (number..self.known()).map(|at| (at + 1, &self.statements[at as usize]));
        numbered.filter(|(_, it)| it.may_reach_a_model())
    }
}

fn whole(statement: &Statement) -> String {
    format!("{}{}", statement.text, statement.attached)
}

/// The text is fenced, so that nobody's words can pass for another's.
fn retold(statement: &Statement, text: &str) -> String {
    let who = match (&statement.author, &statement.venue) {
        (Author::Agent, _) => "You said".into(),
        (Author::Host, _) => "The host reported".into(),
        (Author::Person { person, .. }, venue) => {
            let how = match venue {
                Venue::Request => "about the request, before it became the issue",
                Venue::Issue => "in a comment on the issue",
                Venue::Review => "on the pull request",
                _ if statement.is_addressed => "to you",
                Venue::Thread { .. } | Venue::Run => "to colleagues",
            };
            format!("{} wrote {how}", clip(&one_line(&person.name), 40))
        }
    };
    let pictures = statement.pictures.iter().map(|it| format!(", with the image {}", it.short()));
    format!("{who}{}:\n\n{}", String::from_iter(pictures), fenced("", text))
}
