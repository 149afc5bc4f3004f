//! Which of a glossary's headings are its bounded contexts.

use itertools::Itertools;
use tollgate_workflows::spec::ContextName;

use super::outline::Section;

/// Their places among the sections. These are no contexts: the title above all, a heading such as
/// `Repository` that comes back under each context, and whatever stands under the headings that call
/// themselves contexts.
pub(super) fn contexts(sections: &[Section]) -> Vec<usize> {
    let name = |section: &Section| ContextName::new(section.name.as_deref().unwrap_or_default());
    let names = Vec::from_iter(sections.iter().map(name));
    let all = || sections.iter().zip(&names);
    let repeats = all().map(|(section, name)| (section.parents.len(), name.keys())).counts();
    // A single one may be a title such as `The shop context`.
    let has_markers = names.iter().filter(|name| name.is_marked()).count() > 1;
    let is_marked = |at: &usize| has_markers && names.get(*at).is_some_and(ContextName::is_marked);
    let is_context = |(at, (section, name)): (usize, (&Section, &ContextName))| {
        let is_repeated = repeats.get(&(section.parents.len(), name.keys())) != Some(&1);
        let is_a_part = is_repeated || section.parents.iter().any(is_marked);
        !name.keys().is_empty() && (name.is_marked() || !(is_a_part || is_title(at, sections)))
    };
    all().enumerate().positions(is_context).collect()
}

/// The first section is what precedes the first heading.
fn is_title(at: usize, sections: &[Section]) -> bool {
    let others = sections.get(2..).unwrap_or_default();
    at == 1 && others.len() > 1 && others.iter().all(|section| section.parents.contains(&at))
}
