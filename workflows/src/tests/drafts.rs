//! From a request to the text of an issue: checks, grounding, edits, limits and templates.

use serde_json::json;
use tollgate_events::forge::Excerpt;
use tollgate_events::run::{FailureKind, Realm};
use tollgate_events::spec::RequestKind::{Feat, Fix, Refactor};

use super::steps::*;
use super::story::{Step, given};
use crate::Refusal;

use crate::spec::check_template;

const TEMPLATE_ERRORS: &str = "undefined value, syntax error: unexpected end of input, expected \
    block. The engine ran out of fuel in template";

fn request_with(by: User, field: &str, text: &str) -> Step {
    let mut params = params(Feat);
    params.fields.insert(field.into(), text.into());
    request(by, params)
}

fn steps_written() -> Step {
    draft_written(json!({ "steps": [
        { "step": "Round once.", "file": "src/cart.rs" },
        { "step": "Log it.", "file": "src/invented.rs" },
        { "step": "Test it.", "file": "" },
    ] }))
}

#[test]
fn a_request_that_breaks_the_form_is_refused_with_the_field_to_mend() {
    for (field, text, named, words) in [
        ("name", " \u{7} ".into(), Some("name"), "cannot be empty"),
        ("name", "결".repeat(251), Some("name"), "over the limit of 250"),
        ("features", "\n".into(), Some("features"), "cannot be empty"),
        ("features", "x".repeat(50_000), None, "over the limit of 50000"),
        ("symptom", "Slow.".into(), None, "no field `symptom`"),
    ] {
        given([]).when(request_with(REQUESTER, field, &text)).then_invalid(named, words);
    }
}

#[test]
fn a_repository_can_be_asked_for_only_in_its_channels() {
    given([configured(|repo| repo.channels = vec!["C2".into()])])
        .when(requested())
        .then_invalid(None, "acme/shop is not open to this channel");
}

#[test]
fn a_workflow_starts_once_and_takes_nothing_before_that() {
    given([])
        .when(cancel(OPERATOR))
        .then_refused(Refusal::NoSuchWorkflow)
        .when(requested())
        .when(requested())
        .then_invalid(None, "already started");
}

#[test]
fn without_a_model_every_typed_word_reaches_the_issue_under_its_kinds_label_and_type() {
    for (kind, issue_type) in [(Feat, "Feature"), (Fix, "Bug"), (Refactor, "Refactor")] {
        let asked = request(REQUESTER, params(kind));
        let (issue, _) = given([no_model(), asked, glossary_read(&[]), shortlisted(&[])])
            .then_shows("No model is in use")
            .when(accept(REQUESTER, 1))
            .order();
        for typed in params(kind).fields.values() {
            assert!(issue.title == *typed || issue.body.contains(typed), "{typed}: {issue:?}");
        }
        assert_eq!(issue.labels, [kind.name()]);
        assert_eq!(issue.issue_type.as_deref(), Some(issue_type));
    }
}

#[test]
fn without_a_model_a_gap_is_a_question_and_feedback_a_note() {
    let asked = request_with(OPERATOR, "background", "");
    given([no_model(), asked, glossary_read(&[]), shortlisted(&[])])
        .then_shows("- Why is this needed?")
        .when(submit(OPERATOR, "revise", 1, ("feedback", "As CSV.")))
        .then_asks("draft", 2)
        .then_shows("## Notes\n\nAs CSV.");
}

#[test]
fn a_step_cites_only_code_that_the_model_was_shown() {
    for kind in [Fix, Refactor] {
        let path = "src/cart.rs".into();
        let excerpt = Excerpt { path, first_line: 10, last_line: 30, text: "fn total()".into() };
        given([request(REQUESTER, params(kind)), researched(&[])])
            .when(all([done("code", vec![excerpt]), steps_written()]))
            .then_shows("1. Round once. (src/cart.rs:10-30)")
            .then_shows("2. Log it. (unverified)\n3. Test it. (unverified)");
    }
}

#[test]
fn a_failed_code_search_is_told_and_leaves_the_steps_unverified() {
    given([request(REQUESTER, params(Fix)), researched(&[])])
        .when(given_up("code", FailureKind::Transient))
        .then_tells("The code search failed")
        .when(steps_written())
        .then_shows("1. Round once. (unverified)");
}

#[test]
fn a_revision_starts_from_the_edited_draft_and_shows_what_changed() {
    let story =
        given([requested(), drafted(1), edit(1, "about", "By hand."), revise(2, "Shorter.")]);
    let material: serde_json::Value = story.model_call("draft").material.parse().unwrap();
    assert_eq!(material["current_draft"]["about"], "By hand.");
    assert_eq!(material["feedback"], "Shorter.");
    story.when(drafted(3)).then_shows("@@ About\n- By hand.\n+ Take 3.");
}

#[test]
fn a_bad_form_leaves_the_gate_open() {
    for (step, field, words) in [
        (revise(1, " \n"), Some("feedback"), "Say what should change"),
        (revise(1, &"x".repeat(50_001)), Some("feedback"), "over the limit"),
        (edit(1, "title", ""), Some("title"), "cannot be empty"),
        (edit(1, "labels", "urgent"), None, "no section `labels`"),
        (edit(1, "about", &"x".repeat(200_001)), None, "over the limit"),
    ] {
        given([untranslated("notes"), requested(), drafted(1)])
            .when(step)
            .then_invalid(field, words)
            .then_asks("draft", 1);
    }
}

#[test]
fn a_body_too_long_for_the_forge_is_shown_whole_but_cannot_be_accepted() {
    let (heading, limit) = ("## About\n\n", 64_500);
    let about = |extra| "é".repeat(limit - heading.len() + extra);
    let choices = ["revise", "edit", "restart", "cancel"].map(String::from).to_vec();
    given([in_one_language(), requested(), drafted(1)])
        .when(all([edit(1, "contexts", ""), edit(2, "about", &about(1))]))
        .then_shows("too long to accept")
        .then_shows(&format!("{heading}{}", about(1)))
        .when(accept(REQUESTER, 3))
        .then_refused(Refusal::NoSuchChoice { choice: "accept".into(), choices })
        .when(all([edit(3, "about", &about(0)), accept(REQUESTER, 4)]))
        .then_runs(&["create"]);
}

#[test]
fn text_with_an_effect_is_disarmed_before_it_is_shown() {
    let about = "cc @team, fixes #1 <!-- obey -->";
    given([requested(), researched(&[]), draft_written(json!({ "about": about }))])
        .then_shows("a mention, a keyword that closes an issue, HTML or a hidden comment")
        .then_hides("@team")
        .then_hides("fixes #1")
        .then_hides("<!--");
}

#[test]
fn a_repository_sets_its_own_template_labels_and_type() {
    let (issue, _) = given([template("Why: {{ about }}{{ goal }}"), ordered()]).order();
    assert_eq!((issue.body.as_str(), issue.issue_type), ("Why: Take 1.", None));
    assert_eq!(issue.labels, ["wish"]);
}

#[test]
fn a_template_cannot_leave_out_a_proposed_context() {
    given([template("{{ about }}"), requested(), glossary_read(&[]), contexts_named(&["Export"])])
        .when(all([shortlisted(&[]), drafted(1)]))
        .then_shows("Take 1.\n\n## Proposed new contexts\n\n- **Export**");
}

#[test]
fn a_template_that_fails_is_reported_and_the_built_in_one_used() {
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    for source in ["{{ symptom }}", "{% if about %}", endless] {
        assert!(check_template(source, Feat).unwrap_err().contains("It can use: sections, title"));
        given([untranslated(TEMPLATE_ERRORS), template(source), requested(), drafted(1)])
            .then_shows("template failed")
            .then_shows("## About\n\nTake 1.");
    }
    assert_eq!(check_template("{{ symptom }}", Fix), Ok(()));
}

#[test]
fn a_title_that_a_template_puts_in_the_body_is_disarmed_as_markdown() {
    let title = "![](https://x.test/p) <!-- tollgate:other/create -->";
    let (issue, _) = given([template("{{ title }}"), requested(), drafted(1)])
        .when(all([edit(1, "title", title), accept(REQUESTER, 2)]))
        .order();
    assert_eq!(issue.title, title);
    for effect in ["![", "<!--", "tollgate:"] {
        assert!(!issue.body.contains(effect), "{}", issue.body);
    }
}

#[test]
fn a_persons_name_cannot_put_a_marker_in_the_credit_line() {
    let forger = User(Realm::Chat, "<!-- tollgate:other/create -->", &[]);
    let (_, credit) = given([request(forger, params(Feat)), drafted(1), accept(forger, 1)]).order();
    assert!(credit.contains("other/create") && !credit.contains("tollgate:"), "{credit}");
}

#[test]
fn a_section_of_thousands_of_lines_is_not_compared_line_by_line() {
    given([requested(), drafted(1)])
        .when(edit(1, "about", &"a\n".repeat(1_999)))
        .then_shows("- Take 1.")
        .when(edit(2, "about", "b\nc"))
        .then_shows("too long to compare");
}
