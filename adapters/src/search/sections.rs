//! Cuts a glossary to the sections that best match a request, so that a prompt does not grow with
//! the repository.

use itertools::Itertools;
use tollgate_workflows::spec::named_in;

use super::abridge::abridge;
use super::contexts::contexts;
use super::frequencies::Frequencies;
use super::likeness::Likeness;
use super::outline::{self, Section};
use super::profile::Profile;

/// Less of a section than this tells the reader nothing.
const LEAST_USEFUL_CHARS: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cut {
    pub text: String,
    /// The headings of all the bounded contexts, kept or not, as plain text.
    pub headings: Vec<String>,
    pub shortened: bool,
}

/// The whole text if it fits. Otherwise the contexts that the query names, and then the matching
/// sections, best first until the budget is spent; or the start, if none matches. They are in
/// document order and under their parents' headings.
pub(crate) fn cut_to_best_sections(markdown: &str, query: &str, budget_chars: usize) -> Cut {
    let markdown = markdown.trim_start_matches('\u{FEFF}');
    let sections = outline::sections(markdown);
    let contexts = contexts(&sections);
    let name = |at: &usize| sections[*at].name.clone().unwrap_or_default();
    let headings = Vec::from_iter(contexts.iter().map(name));
    if length(markdown) <= budget_chars {
        return Cut { text: markdown.to_owned(), headings, shortened: false };
    }

    let profiles: Vec<Profile> = sections.iter().map(|each| profile(each, &sections)).collect();
    let mut frequencies = Frequencies::default();
    profiles.iter().for_each(|profile| frequencies.add(profile));
    let mut wanted = Vec::from_iter(named_in(&headings, query).into_iter().map(|it| contexts[it]));
    let query = Profile::of_text("", query);
    let likeness = Likeness::to(&query, &frequencies);

    let mut selection = Selection::new(&sections, &likeness, budget_chars);
    let best = best_first(&profiles, &likeness);
    // A request that names no context is about the one that holds its best section.
    let owner = |at: &usize| {
        let mut enclosing = sections[*at].parents.iter().chain([at]);
        enclosing.rfind(|each| contexts.contains(each)).copied()
    };
    if wanted.is_empty() {
        let matching = best.first().filter(|at| likeness.of(&profiles[**at]) > 0.0);
        wanted.extend(matching.and_then(owner));
    }
    // The rest is for what other contexts say of the same things.
    let share = budget_chars * 3 / 4 / wanted.len().max(1);
    wanted.iter().for_each(|context| selection.keep_context(*context, &best, share));

    let mut abridged = Vec::new();
    for at in best {
        // A huge section gets half the budget now, and what the others leave afterwards.
        if !selection.keep_whole(at) && (selection.is_empty() || selection.has_useful_room()) {
            selection.keep_part(at, budget_chars / 2);
            abridged.push(at);
        }
    }
    if let Some(best) = abridged.first() {
        selection.keep_part(*best, budget_chars);
    }
    Cut { text: selection.into_text(), headings, shortened: true }
}

fn profile(section: &Section, all: &[Section]) -> Profile {
    // A request that names a context is also about what is filed under it.
    let parents = section.parents.iter().filter_map(|parent| all[*parent].name.as_deref());
    let text = parents.chain([section.body]).join("\n");
    Profile::of_text(section.name.as_deref().unwrap_or(""), &text)
}

fn best_first(profiles: &[Profile], likeness: &Likeness) -> Vec<usize> {
    let mut scored: Vec<_> = profiles.iter().map(|each| likeness.of(each)).enumerate().collect();
    if scored.iter().any(|(_, score)| *score > 0.0) {
        scored.retain(|(_, score)| *score > 0.0);
    }
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.into_iter().map(|(at, _)| at).collect()
}

struct Selection<'a> {
    sections: &'a [Section<'a>],
    likeness: &'a Likeness<'a>,
    /// What is kept of each section's body. `Some` also keeps its heading.
    bodies: Vec<Option<String>>,
    spare_chars: usize,
    budget_chars: usize,
}

impl<'a> Selection<'a> {
    fn new(sections: &'a [Section<'a>], likeness: &'a Likeness<'a>, budget_chars: usize) -> Self {
        let bodies = vec![None; sections.len()];
        Self { sections, likeness, bodies, spare_chars: budget_chars, budget_chars }
    }

    fn is_empty(&self) -> bool {
        self.spare_chars == self.budget_chars
    }

    fn has_useful_room(&self) -> bool {
        self.spare_chars >= LEAST_USEFUL_CHARS
    }

    /// Keeps a context's own text, and then the sections under it, the best first, within `share`.
    fn keep_context(&mut self, context: usize, best: &[usize], share: usize) {
        let sections = self.sections;
        let is_under = |at: &usize| sections[*at].parents.contains(&context);
        let under = best.iter().copied().chain(0..sections.len()).filter(is_under).unique();
        let under = Vec::from_iter(under);
        let floor = self.spare_chars.saturating_sub(share);
        // Its own text leaves half of the share to the sections under it.
        let own = (context, if under.is_empty() { share } else { share / 2 });
        for (at, most) in [own].into_iter().chain(under.into_iter().map(|at| (at, share))) {
            let room = self.room_for_body(at).unwrap_or(0).saturating_sub(floor).min(most);
            if length(sections[at].body) <= room {
                self.keep_whole(at);
            } else if at == context || room >= LEAST_USEFUL_CHARS {
                self.keep_part(at, room);
            }
        }
    }

    fn keep_whole(&mut self, at: usize) -> bool {
        let body = self.sections[at].body;
        let room = self.room_for_body(at).filter(|room| length(body) <= *room);
        room.map(|room| self.keep(at, body.to_owned(), room)).is_some()
    }

    fn keep_part(&mut self, at: usize, max_chars: usize) {
        let Some(room) = self.room_for_body(at) else { return };
        let kept = self.bodies[at].as_deref().map_or(0, length);
        let part = abridge(self.sections[at].body, self.likeness, room.min(max_chars));
        if let Some(part) = part.filter(|part| length(part) > kept) {
            self.keep(at, part, room);
        }
    }

    /// How long a section's body may be once the headings that it needs are paid for.
    fn room_for_body(&self, at: usize) -> Option<usize> {
        let needed = self.sections[at].parents.iter().copied().chain([at]);
        let unpaid = needed.filter(|each| self.bodies[*each].is_none());
        let headings: usize = unpaid.map(|each| length(self.sections[each].heading)).sum();
        (self.spare_chars + self.bodies[at].as_deref().map_or(0, length)).checked_sub(headings)
    }

    fn keep(&mut self, at: usize, body: String, room: usize) {
        self.spare_chars = room.saturating_sub(length(&body));
        self.bodies[at] = Some(body);
        for parent in &self.sections[at].parents {
            self.bodies[*parent].get_or_insert_default();
        }
    }

    fn into_text(self) -> String {
        let kept = self.sections.iter().zip(self.bodies);
        kept.filter_map(|(section, body)| Some(format!("{}{}", section.heading, body?))).collect()
    }
}

fn length(text: &str) -> usize {
    text.chars().count()
}
