//! What holds for any text.

use proptest::collection::vec;
use proptest::prelude::*;
use tollgate_cases::{cases, line, markdown, text};

use crate::search::analyser::terms;
use crate::search::profile::Profile;
use crate::search::{best_window, cut_to_best_sections, outline};

fn counts(profile: &Profile) -> Vec<(&str, usize, bool)> {
    profile.terms.iter().map(|each| (&*each.term, each.count, each.in_title)).collect()
}

proptest! {
    #![proptest_config(cases(128))]

    #[test]
    fn terms_are_short_words_that_do_not_depend_on_their_neighbours(a in text(), b in text()) {
        let both = terms(&format!("{a} {b}"));
        prop_assert_eq!(&both, &[terms(&a), terms(&b)].concat());
        for term in both {
            prop_assert!((1..=80).contains(&term.len()) && !term.contains(char::is_whitespace));
        }
    }

    #[test]
    fn a_profile_comes_back_from_its_stored_form(title in text(), body in markdown()) {
        let profile = Profile::of_issue(&title, &body);
        let read = Profile::decode(&profile.encode()).unwrap();
        prop_assert_eq!(counts(&read), counts(&profile));
    }

    #[test]
    fn a_profile_with_a_term_but_no_count_is_refused(body in text(), term in "\\S{1,4}", tail in "[^0-9\\s]{0,3}") {
        let stored = format!("{} {term} {tail}", Profile::of_text("", &body).encode());
        prop_assert!(Profile::decode(&stored).is_none());
    }

    #[test]
    fn an_outline_is_the_whole_document_and_parents_come_first(document in markdown()) {
        let sections = outline::sections(&document);
        let joined: String = sections.iter().flat_map(|each| [each.heading, each.body]).collect();
        prop_assert_eq!(joined, &*document);
        for (at, section) in sections.iter().enumerate() {
            prop_assert!(section.parents.iter().all(|parent| *parent < at));
        }
    }

    #[test]
    fn a_cut_keeps_to_its_budget_and_adds_no_text(
        sections in vec((1..4usize, line(), markdown()), 0..8),
        query in text(),
        budget in 0..800usize,
    ) {
        let section = |(level, name, body): &(usize, String, String)| {
            format!("{} {name}\n{body}\n\n", "#".repeat(*level))
        };
        let document: String = sections.iter().map(section).collect();
        let cut = cut_to_best_sections(&document, &query, budget);
        prop_assert!(cut.text.chars().count() <= budget);
        prop_assert_eq!(cut.shortened, cut.text != document);
        let mut source = document.chars();
        prop_assert!(cut.text.replace("[… cut …]\n\n", "").chars().all(|c| source.any(|it| it == c)));
    }

    #[test]
    fn a_window_is_the_lines_that_it_names(
        mut lines in vec(line(), 1..20),
        at: prop::sample::Index,
        (max_lines, max_chars) in (1..8usize, 12..300usize),
    ) {
        at.get_mut(&mut lines).push_str("NeedLE");
        let source = format!("first\n{}\n", lines.join("\n"));
        let window = best_window(&source, &["needle".into()], max_lines, max_chars).unwrap();
        let named = window.first_line as usize - 1..window.last_line as usize;
        prop_assert!(named.len() <= max_lines && window.text.chars().count() <= max_chars);
        prop_assert!(window.text.contains("NeedLE"));
        prop_assert_eq!(window.text.split('\n').count(), named.len());
        for (shown, line) in window.text.split('\n').zip(source.lines().skip(named.start)) {
            prop_assert!(line.contains(shown.trim_matches('…')));
        }
    }
}
