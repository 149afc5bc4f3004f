//! The tool loop, for the main model and for each explorer. Lines are only ever added, so each call
//! starts as the one before did, until the oldest are summed up.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;
use tollgate_events::Digest;
use tollgate_events::conversation::{Line, ToolCall};

use crate::reply;

/// What a picture is taken to weigh.
const PICTURE_BYTES: usize = 5_000;

#[derive(Debug, Default, Serialize)]
pub(super) struct Exchange {
    pub(super) lines: Vec<Line>,
    /// What the model needs back with each of its lines, by the line's place.
    #[serde(skip)]
    pub(super) reasoning: BTreeMap<usize, String>,
    /// The place of the line that asks what is being worked on. It is never summed up.
    ask: usize,
    /// With calls, since that line.
    pub(super) rounds: u32,
    /// Of the last line's calls, until all have one.
    results: BTreeMap<u32, (String, Option<Digest>)>,
    /// How many lines are being summed up.
    pub(super) compacting: Option<usize>,
}

impl Exchange {
    /// The last of the lines is the request.
    pub(super) fn ask(&mut self, lines: Vec<Line>) {
        self.lines.extend(lines);
        (self.ask, self.rounds) = (self.lines.len().saturating_sub(1), 0);
    }

    pub(super) fn speak(&mut self, text: String, calls: Vec<ToolCall>) {
        self.rounds += u32::from(!calls.is_empty());
        self.lines.push(Line::Model { text, calls });
    }

    /// It belongs to the last line.
    pub(super) fn keep_reasoning(&mut self, reasoning: String) {
        self.reasoning.insert(self.lines.len().saturating_sub(1), reasoning);
    }

    /// Of the last line, if their results are not all there.
    pub(super) fn calls(&self) -> &[ToolCall] {
        match self.lines.last() {
            Some(Line::Model { calls, .. }) => calls,
            _ => &[],
        }
    }

    pub(super) fn open_calls(&self) -> impl Iterator<Item = u32> {
        (0..self.calls().len() as u32).filter(|call| !self.results.contains_key(call))
    }

    /// Results become lines in the order of the calls, whichever came first.
    pub(super) fn give(&mut self, call: u32, text: String, picture: Option<Digest>) {
        self.results.insert(call, (text, picture));
        if self.open_calls().next().is_some() {
            return;
        }
        let (calls, mut pictures) = (self.calls().to_vec(), Vec::new());
        for (call, (text, picture)) in
            calls.into_iter().zip(std::mem::take(&mut self.results).into_values())
        {
            self.lines.push(Line::Result { call: call.id, text });
            pictures.extend(picture);
        }
        // A result cannot hold one.
        if !pictures.is_empty() {
            self.lines.push(Line::User { text: "The images of those results:".into(), pictures });
        }
    }

    /// Leaves it fit for another request.
    pub(super) fn break_off(&mut self) {
        self.compacting = None;
        for call in Vec::from_iter(self.open_calls()) {
            self.give(call, "Stopped.".into(), None);
        }
    }

    /// What it said last, since the request.
    pub(super) fn last_words(&self) -> &str {
        let mut since = self.lines.iter().skip(self.ask).rev();
        let words = since.find_map(|line| match line {
            Line::Model { text, .. } => Some(text.as_str()),
            _ => None,
        });
        words.unwrap_or_default()
    }

    pub(super) fn has_answered(&self) -> bool {
        matches!(self.lines.last(), Some(Line::Model { calls, .. }) if calls.is_empty())
    }

    /// How many lines have to be summed up before the next call: at least half of the room, and
    /// never a call without its results. The request stays, so it is no part of that half.
    pub(super) fn excess(&self, room: usize) -> Option<usize> {
        let weight =
            |(place, line)| weight(line) + self.reasoning.get(&place).map_or(0, String::len);
        let (mut taken, mut count) = (0, 0);
        for (place, line) in self.lines.iter().enumerate() {
            if taken >= room / 2 && !matches!(line, Line::Result { .. }) {
                break;
            }
            taken += if place == self.ask { 0 } else { weight((place, line)) };
            count += 1;
        }
        (taken >= room / 2 && self.lines.iter().enumerate().map(weight).sum::<usize>() > room)
            .then_some(count)
    }

    /// A call as it is kept. A server refuses every later request that repeats a malformed one.
    pub(super) fn repaired(&self, mut calls: Vec<ToolCall>) -> Vec<ToolCall> {
        let earlier = self.lines.iter().filter_map(|line| match line {
            Line::Result { call, .. } => Some(call.clone()),
            _ => None,
        });
        let mut ids = BTreeSet::from_iter(earlier.chain([String::new()]));
        for call in &mut calls {
            let mut number = ids.len();
            while !ids.insert(call.id.clone()) {
                (call.id, number) = (format!("call_{number}"), number + 1);
            }
            let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
            if !(1..=64).contains(&call.name.len()) || !call.name.chars().all(is_plain) {
                call.name = "unknown".into();
            }
            if reply::object(&call.arguments, false).is_err() {
                call.arguments = "{}".into();
            }
        }
        calls
    }

    pub(super) fn compact(&mut self, summary: String) {
        let count = self.compacting.take().unwrap_or_default().min(self.lines.len());
        let request = self.lines.get(self.ask).filter(|_| self.ask < count).cloned();
        self.ask = self.ask.saturating_sub(count) + 1;
        let added = 1 + usize::from(request.is_some());
        self.lines.splice(..count, [user_line(summary)].into_iter().chain(request));
        let kept = self.reasoning.split_off(&count).into_iter();
        self.reasoning =
            kept.map(|(place, reasoning)| (place - count + added, reasoning)).collect();
    }
}

pub(super) fn user_line(text: String) -> Line {
    Line::User { text, pictures: Vec::new() }
}

fn weight(line: &Line) -> usize {
    match line {
        Line::User { text, pictures } => text.len() + pictures.len() * PICTURE_BYTES,
        Line::Model { text, calls } => {
            text.len() + calls.iter().map(|call| call.arguments.len()).sum::<usize>()
        }
        Line::Result { text, .. } => text.len(),
    }
}

/// As one text, for a model that is not a party to it.
pub(super) fn retold<'a>(lines: impl IntoIterator<Item = &'a Line>) -> String {
    let tell = |line: &Line| match line {
        Line::User { text, .. } => text.clone(),
        Line::Model { text, calls } => {
            let calls = calls.iter().map(|it| format!("\nIt calls {} {}", it.name, it.arguments));
            format!("The assistant says: {text}{}", String::from_iter(calls))
        }
        Line::Result { text, .. } => format!("A call gives: {text}"),
    };
    lines.into_iter().map(tell).join("\n\n")
}

/// At most about this many bytes, and it says so if that cut something.
pub(super) fn within(text: &str, max_bytes: usize) -> String {
    match text.split_at_checked(text.floor_char_boundary(max_bytes)) {
        Some((start, rest)) if !rest.is_empty() => {
            format!("{start}\n[Cut off: {} more bytes do not fit.]", rest.len())
        }
        _ => text.into(),
    }
}
