//! Code, not the model, says which bounded contexts exist and which are proposals.

use proptest::prelude::*;
use serde_json::json;
use tollgate_cases::{cases, line};
use tollgate_events::forge::{Candidate, Document, Excerpt};
use tollgate_events::run::FailureKind;
use tollgate_events::spec::{RequestKind, SpecEvent};

use super::steps::*;
use super::story::{Story, given};
use crate::effect::{Effect, ForgeCall};
use crate::spec::named_in;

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

const FORMS: [&str; 16] = [
    "1. Wallet BC (지갑)",
    "2.1 Wallet Context — 지갑",
    "1.Wallet (지갑)",
    "3) 지갑(Wallet)",
    "💰 Wallet / 지갑",
    "1️⃣ Wallet Bounded Context [지갑]",
    ":moneybag: Wallet: 지갑 {#wallet}",
    "IV. Wallets (지갑 도메인)",
    "BC-2: Wallet (Core) (지갑)",
    "제1장 지갑 컨텍스트 (Wallet)",
    "지갑 Wallet",
    "Wallet BC 지갑",
    "WalletContext（지갑）",
    "① 지갑BC - wallet",
    "A. Wallet domain | 지갑",
    "Context: WALLET (지갑)",
];

#[test]
fn a_context_is_known_by_its_names_however_its_heading_is_written() {
    for form in FORMS {
        let headings = ["Parcel BC (소포) (Core)".to_owned(), form.to_owned()];
        for request in ["Top up a wallet.", "Wallet에 충전", "지갑에서 결제", "the WalletService"]
        {
            assert_eq!(named_in(&headings, request), [1], "{form}: {request}");
        }
        let other = "The core context of BC 1 has 2 wallpapers in its domain";
        assert_eq!(named_in(&headings, other), [0; 0], "{form}");
        for name in ["Wallet", "wallet bc", "지갑", "Wallet (지갑)"] {
            let story = given([in_one_language(), requested(), glossary_read(&["Parcel", form])]);
            let story = story.when(contexts_named(&[name]));
            let found = story.events().find_map(|event| match event {
                SpecEvent::ContextsFound { analysis } => analysis.contexts.into_iter().next(),
                _ => None,
            });
            assert_eq!(found.map(|it| (it.name, it.proposal)), Some((form.into(), None)), "{name}");
        }
    }
}

#[test]
fn spaces_and_plurals_do_not_count_but_a_part_of_a_name_is_no_name() {
    let headings = [
        "주문 관리",
        "Check-out",
        "Deliveries",
        "API 게이트웨이",
        "앱",
        "3D models",
        "Context map",
    ];
    for (request, named) in [
        ("주문관리를 고쳐 주세요", &[0][..]),
        ("A checkout for each delivery", &[1, 2]),
        ("앱에서 3D model 보기", &[4, 5]),
        ("A map of the API, 주문 and 앱스토어 models", &[]),
    ] {
        assert_eq!(named_in(&headings.map(String::from), request), named, "{request}");
    }
}

#[test]
fn a_shortened_glossary_is_cut_again_for_a_context_that_only_the_model_has_found() {
    let cut = |text: &str| {
        let (path, headings) = ("ENCYCLOPEDIA.md".into(), vec!["Orders".into(), "Wallet".into()]);
        done("glossary", Some(Document { path, text: text.into(), headings, shortened: true }))
    };
    let asking = || given([requested(), cut("The first cut")]);
    assert!(asking().model_call("contexts").material.contains("Wallet"));
    asking().when(contexts_named(&["Orders", "New"])).then_runs(&["shortlist"]);

    let again = || asking().when(contexts_named(&["Wallet"]));
    let Effect::Forge(ForgeCall::ReadGlossary(call)) = again().job("glossary").effect else {
        panic!("the glossary is not read")
    };
    assert!(call.query.ends_with("Wallet"));
    for (step, shown) in
        [(cut("The second cut"), "second"), (given_up("glossary", FailureKind::Permanent), "first")]
    {
        let story = again().when(all([step, shortlisted(&[])]));
        assert!(story.model_call("draft").material.contains(&format!("The {shown} cut")));
    }
}

#[test]
fn a_feature_is_drafted_with_code_if_that_can_be_had() {
    let searching = || {
        let nothing_similar = done("shortlist", Vec::<Candidate>::new());
        given([requested(), glossary_read(&[]), contexts_named(&[]), nothing_similar])
    };
    let (path, text) = ("src/export.rs".into(), "fn export_orders()".into());
    let found = done("code", vec![Excerpt { path, first_line: 1, last_line: 1, text }]);
    assert!(searching().when(found).model_call("draft").material.contains("fn export_orders()"));
    searching().when(given_up("code", FailureKind::Transient)).then_runs(&["draft"]);
}

proptest! {
    #![proptest_config(cases(128))]

    #[test]
    fn a_name_is_found_whatever_stands_around_it(
        name in "[A-Z][a-z]{8,12}|[가-힣]{6,8}",
        number in "([0-9]{1,2}\\.){0,2}",
        (before, after) in (line(), line()),
    ) {
        let headings = [format!("{number} {name} BC")];
        prop_assert_eq!(named_in(&headings, &format!("{before} {name} {after}")), [0]);
    }
}
