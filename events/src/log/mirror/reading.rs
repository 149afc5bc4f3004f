//! Reading the mirror: only its end, as at opening, or all of it.

use std::fs::File;
use std::io::BufReader;

use super::frame::{Frame, Item, Part, Reader};
use super::{Kind, Mirror};
use crate::log::stamp::Stamp;
use crate::log::{LogError, files};

/// What the names of the files and the last of them say.
#[derive(Default)]
pub(in crate::log) struct End {
    /// The stamp of the last frame that can be read.
    pub(in crate::log) head: Option<Stamp>,
    pub(in crate::log) last_commit: Option<Frame>,
    pub(in crate::log) is_damaged: bool,
    /// A new base was begun, and has not yet taken the place of the older files.
    pub(in crate::log) is_unfinished: bool,
    /// The last tail, if it ends with a sound frame and so may be appended to.
    pub(super) open_tail: Option<u64>,
}

pub(in crate::log) enum Step {
    Frame(Frame),
    /// Frames are missing here.
    Gap,
}

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::log) struct ReplaySummary {
    pub(in crate::log) head: Option<Stamp>,
    pub(in crate::log) has_gap: bool,
    /// Damage leaves no gap if it could be corrected.
    pub(in crate::log) is_damaged: bool,
}

impl ReplaySummary {
    /// Whether the frames lead to exactly this commit.
    pub(in crate::log) fn leads_to(&self, stamp: Stamp) -> bool {
        !self.has_gap && self.head == Some(stamp)
    }
}

type Each<'a> = &'a mut dyn FnMut(Step) -> Result<(), LogError>;

impl Mirror {
    pub(in crate::log) fn end(&self) -> End {
        let (files, tails, base) = (self.files(), self.tails(), self.base());
        let is_unfinished = files.iter().any(|it| it.1 == Kind::Partial || Some(it.0) < base);
        let is_complete =
            base.is_some_and(|base| tails.iter().zip(base..).all(|(tail, due)| *tail == due));
        let is_damaged = !files.is_empty() && !is_complete && !is_unfinished;
        let mut end = End { is_damaged, is_unfinished, ..End::default() };
        for number in tails.iter().rev() {
            let mut is_sound = true;
            for item in self.items(*number, Kind::Tail) {
                is_sound &= matches!(item, Item::Sound(_));
                end.is_damaged |= item.is_damage();
                end.last_commit = item.frame().or(end.last_commit);
            }
            if is_sound && tails.last() == Some(number) {
                end.open_tail = Some(*number);
            }
            if end.last_commit.is_some() {
                break;
            }
        }
        end.head = end.last_commit.as_ref().map(|frame| frame.stamp).or_else(|| self.base_stamp());
        end
    }

    pub(in crate::log) fn summarize(&self) -> Result<ReplaySummary, LogError> {
        self.replay(u64::MAX, &mut |_| Ok(()))
    }

    /// Gives the base's pages, and then the commits up to the one with the number `until`.
    pub(in crate::log) fn replay(&self, until: u64, each: Each) -> Result<ReplaySummary, LogError> {
        let base = self.replay_base(each)?;
        self.replay_tails(base, until, each)
    }

    pub(in crate::log) fn replay_base(&self, each: Each) -> Result<ReplaySummary, LogError> {
        let (mut summary, mut due, mut has_ended) = (ReplaySummary::default(), 0, false);
        for item in self.base().into_iter().flat_map(|number| self.items(number, Kind::Base)) {
            summary.is_damaged |= !matches!(item, Item::Sound(_));
            let Some(frame) = item.frame() else { continue };
            let (Part::Page(number) | Part::End(number)) = frame.part else { continue };
            if number != due {
                summary.has_gap = true;
                each(Step::Gap)?;
            }
            (due, has_ended) = (number + 1, frame.part == Part::End(number));
            summary.head = Some(frame.stamp);
            each(Step::Frame(frame))?;
        }
        if !has_ended {
            summary.has_gap = true;
            each(Step::Gap)?;
        }
        Ok(summary)
    }

    /// Goes on after the head of `summary`.
    pub(in crate::log) fn replay_tails(
        &self,
        mut summary: ReplaySummary,
        until: u64,
        each: Each,
    ) -> Result<ReplaySummary, LogError> {
        for item in self.tails().into_iter().flat_map(|number| self.items(number, Kind::Tail)) {
            summary.is_damaged |= item.is_damage();
            let Some(frame) = item.frame() else { continue };
            let (stamp, head) = (frame.stamp, summary.head);
            if head.is_some_and(|head| head.log != stamp.log || head.number >= stamp.number) {
                continue;
            }
            if stamp.number > until {
                break;
            }
            if head.is_none_or(|head| head.number + 1 != stamp.number) {
                summary.has_gap = true;
                each(Step::Gap)?;
            }
            summary.head = Some(stamp);
            each(Step::Frame(frame))?;
        }
        Ok(summary)
    }

    pub(in crate::log) fn base_stamp(&self) -> Option<Stamp> {
        Some(self.items(self.base()?, Kind::Base).find_map(Item::frame)?.stamp)
    }

    /// A file that cannot be opened counts as damaged.
    fn items(&self, number: u64, kind: Kind) -> impl Iterator<Item = Item> {
        let path = self.path(number, kind);
        let reader = |file| Reader::new(BufReader::new(file), files::size(&path));
        let reader = File::open(&path).ok().map(reader);
        let unreadable = reader.is_none().then_some(Item::Damaged);
        reader.into_iter().flatten().chain(unreadable)
    }
}
