//! Code, not the model, says which bounded contexts exist and which are proposals.

use serde_json::json;
use tollgate_events::forge::Document;
use tollgate_events::spec::{RequestKind, SpecEvent};

use super::steps::*;
use super::story::{Story, given};

const PROPOSALS: &str = "Proposed new contexts";

fn draft_with(headings: &[&str], named: &[&str]) -> Story {
    given([
        requested(),
        glossary_read(headings),
        contexts_named(named),
        shortlisted(&[]),
        drafted(1),
    ])
}

#[test]
fn a_name_finds_its_heading_despite_case_numbering_and_asides() {
    let heading = "2. Billing context (결제)";
    for name in [heading, "billing", "Billing Bounded Context", "결제"] {
        draft_with(&["Shipping", heading], &[name])
            .then_shows(r"**2\. Billing context (결제)**: Why.")
            .then_hides(PROPOSALS);
    }
}

#[test]
fn a_name_that_is_no_heading_is_a_proposal_that_goes_into_the_issue() {
    let story = draft_with(&["Billing reports"], &["Billing"]).then_shows("It proposes a context");
    let (issue, _) = story.when(accept(REQUESTER, 1)).order();
    let proposal = "- **Billing**: Why.\n  Proposed entry for ENCYCLOPEDIA.md: Entry.";
    assert!(issue.body.ends_with(&format!("## {PROPOSALS}\n\n{proposal}")), "{}", issue.body);
}

#[test]
fn a_context_named_twice_is_listed_once() {
    let named = ["Billing", "billing context", "Export", "export", " "];
    assert_eq!(draft_with(&["Billing"], &named).card().body.matches("**: Why.").count(), 2);
}

#[test]
fn a_removed_proposal_stays_removed_through_a_revision() {
    draft_with(&["Billing"], &["Billing", "Export"])
        .when(all([edit(1, "new_contexts", ""), revise(2, "Shorter."), drafted(3)]))
        .then_shows("**Billing**")
        .then_hides(PROPOSALS);
}

#[test]
fn confidence_is_stored_as_a_percentage_however_the_model_gives_it_and_is_never_filed() {
    for (confidence, percent) in [(1.0, 100), (0.98, 98), (85.0, 85), (900.0, 100), (-1.0, 0)] {
        let mut contexts = contexts_reply(&["Billing"]);
        contexts["contexts"][0]["confidence"] = json!(confidence);
        let story =
            given([requested(), glossary_read(&["Billing"]), done("contexts", reply(contexts))])
                .when(all([shortlisted(&[]), drafted(1), accept(REQUESTER, 1)]));
        let stored = story.events().find_map(|event| match event {
            SpecEvent::ContextsFound { analysis } => analysis.contexts[0].confidence_percent,
            _ => None,
        });
        assert_eq!(stored, Some(percent));
        assert!(!story.order().0.body.contains('%'));
    }
}

#[test]
fn the_card_says_when_there_was_no_glossary() {
    for (read, remark) in [
        (document_read("README.md", &[]), "has no ENCYCLOPEDIA.md, so README.md was used"),
        (done("glossary", None::<Document>), "neither ENCYCLOPEDIA.md nor a README"),
    ] {
        given([requested(), read, contexts_named(&[]), shortlisted(&[]), drafted(1)])
            .then_shows(remark);
    }
}

#[test]
fn without_a_model_the_contexts_are_the_glossary_headings_that_the_request_names() {
    let asked = |path| {
        let mut params = params(RequestKind::Feat);
        params.fields.insert("background".into(), "결제를 위해".into());
        let read = document_read(path, &["Order", "Port", "결제", "Shipping"]);
        given([no_model(), request(REQUESTER, params), read, shortlisted(&[])])
    };
    let named = asked("ENCYCLOPEDIA.md").then_shows("**Order**").then_shows("**결제**");
    named.then_hides("**Port**").then_hides("**Shipping**");
    asked("README.md").then_hides("Bounded contexts");
}

#[test]
fn headings_that_differ_only_in_an_aside_are_different_contexts() {
    let headings = ["Payments (card)", "Payments (bank)"];
    draft_with(&headings, &headings).then_shows(headings[0]).then_shows(headings[1]);
    draft_with(&headings, &["payments (Bank)"]).then_shows(headings[1]).then_hides(headings[0]);
}
