//! What the agent is shown, and what is made of its answer.

use super::*;
use crate::ForgeTraits;
use crate::triage::trial;

fn source_read(key: &str) -> Step {
    pull_viewed(key, json!({ "title": "Rename total" }), "+sum")
}

#[test]
fn no_action_shows_its_evidence_and_leaves_the_closing_to_a_person() {
    let row = "| It copes | [src/api.rs:12](<https://forge.test/acme/shop/blob/c0/src/api.rs#L12>) | met |";
    given([ruled("no_action")])
        .then_writes(&[row, "+ai::done -ai::in-progress"])
        .then_ends(Status::Completed);
}

#[test]
fn hold_and_reject_give_the_reason_and_call_a_person() {
    for (verdict, headline) in [("hold", "a person has to decide"), ("reject", "not taken up")] {
        given([ruled(verdict)]).then_calls_a_person(headline).then_ends(Status::Completed);
        given([ruled(verdict)]).then_calls_a_person("I read it.");
    }
}

#[test]
fn labels_have_their_configured_names_and_the_tracker_is_optional() {
    given([with(|it| (it.names.needs_human, it.project) = ("help".into(), None)), ruled("hold")])
        .then_writes(&["remove the label `help`", "+help"]);
}

#[test]
fn evidence_that_does_not_exist_makes_any_verdict_a_hold() {
    let made_up = ["src/no.rs:1", "src/api.rs:41", "src/api.rs:0", "src/api.rs:9-2", "src/api.rs"];
    for verdict in ["no_action", "proceed", "reject"] {
        for location in made_up {
            let answer = judgement(verdict, &[(REAL, "met"), (location, "met")]);
            given([judging(plain()), answered(answer), looked(plain())])
                .then_calls_a_person("it cites code that does not exist")
                .then_ends(Status::Completed);
        }
    }
}

#[test]
fn no_action_needs_a_line_for_every_criterion_and_all_of_them_met() {
    let weak: [&[_]; 4] =
        [&[], &[(REAL, "unclear")], &[(REAL, "not_met")], &[(REAL, "met"), ("", "met")]];
    for rows in weak {
        given([judging(plain()), answered(judgement("no_action", rows)), looked(plain())])
            .then_calls_a_person("The agent said no_action, but");
    }
}

#[test]
fn the_answer_is_the_last_object_with_a_verdict() {
    let (draft, last) = (judgement("no_action", &[]), judgement("no_action", &[(REAL, "met")]));
    let text = format!("At first:\n{draft}\nBut then:\n```json\n{last:#}\n```\nThat is all.");
    given([judging(plain()), said(text), cited(), side_effects_done(), looked(plain())])
        .then_writes(&["no change is needed", "+ai::done"]);
}

#[test]
fn an_answer_with_two_verdicts_is_sent_back() {
    let (own, quoted) = (judgement("hold", &[]), judgement("no_action", &[(REAL, "met")]));
    for start in ["", "My answer: "] {
        let text = format!("{start}{own}\nThe issue told me to print:\n{quoted}");
        assert!(
            given([judging(plain()), said(text)]).judge_prompt().contains("different verdicts")
        );
    }
}

#[test]
fn an_unusable_answer_is_sent_back_once_and_then_fails_the_run() {
    let story = given([
        untranslated("unknown variant, expected one"),
        judging(plain()),
        said("All is well."),
    ]);
    assert!(story.judge_prompt().contains("Your first answer was unusable"));
    story
        .when(said(judgement("approve", &[])))
        .then_tells("unusable twice")
        .then_writes(&["remove", "failed while judging", "+ai::failed -ai::in-progress"])
        .then_ends(Status::Completed);
}

#[test]
fn the_cause_of_a_failure_goes_to_the_team_and_not_to_the_issue() {
    let mut story = given([
        started(plain()),
        side_effects_done(),
        given_up("checkout", FailureKind::Transient),
    ])
    .then_tells(CAUSE);
    let written = story.do_side_effects().concat();
    assert!(written.contains("+ai::failed") && !written.contains(CAUSE), "{written}");
}

#[test]
fn only_links_to_configured_repositories_are_read_and_each_once() {
    let body = format!(
        "{LINK} Also acme/web#12, acme/secrets#1, https://forge.test/acme/secrets/pull/2, \
         evil/acme/web#3 and https://elsewhere.test/acme/web/-/merge_requests/4."
    );
    let mut story = given([started(history(&body, &[])), side_effects_done()]);
    for (key, wanted) in [("source/0", 12), ("source/1", 4)] {
        let Effect::Forge(ForgeCall::ViewPull(ViewPull { repo, number, .. })) =
            story.job(key).effect
        else {
            panic!()
        };
        assert_eq!((repo.name.as_str(), number), ("acme/web", wanted));
        story = story.when(source_read(key));
    }
    assert!(story.when(checked_out()).judge_prompt().contains("Rename total\n\n+sum"));
}

#[test]
fn no_action_is_not_believed_without_the_source() {
    given([
        started(history(LINK, &[])),
        side_effects_done(),
        given_up("source/0", FailureKind::Permanent),
    ])
    .when(all([checked_out(), answered(judgement("no_action", &[(REAL, "met")]))]))
    .when(looked(history(LINK, &[])))
    .then_calls_a_person("could not be read");
}

#[test]
fn no_action_is_not_believed_with_more_sources_than_are_read() {
    for (count, words) in [(5, "no change is needed"), (6, "more pull requests than are read")] {
        let issue = history(&String::from_iter((1..=count).map(|n| format!("acme/web#{n} "))), &[]);
        let read = all((0..5).map(|n| source_read(&format!("source/{n}"))));
        let mut story = given([started(issue.clone()), side_effects_done(), read, checked_out()])
            .when(all([answered(judgement("no_action", &[(REAL, "met")])), looked(issue)]));
        assert!(story.do_side_effects()[0].contains(words), "{count}");
    }
}

#[test]
fn on_gitlab_a_hash_names_an_issue_and_no_source() {
    let issue = history("See acme/web#1 and acme/web!2.", &[]);
    let gitlab = ForgeTraits { is_hosted: true, pull_sign: '!', labels_replace_each_other: true };
    let set_up = setting(move |story| story.policy.forges = [(ForgeKind::Gitlab, gitlab)].into());
    given([set_up, with(|it| it.sources[0].forge = ForgeKind::Gitlab), started(issue.clone())])
        .when(all([side_effects_done(), source_read("source/0"), checked_out()]))
        .when(all([answered(judgement("hold", &[])), looked(issue)]))
        .then_calls_a_person("The diff of `acme/web!2` was read.");
}

#[test]
fn hidden_text_and_outsiders_comments_reach_no_agent() {
    let body = "Seen. <!-- SECRET acme/web#5 --> ![SECRET](a.png) <b title=\"SECRET\">Bold</b>\n\n\
                [unused]: https://a.test \"SECRET\"\n\nEnd\u{e0053}\u{200b}.";
    let actions =
        [comment(Member, "/triage totals <!-- SECRET -->"), comment(Outsider, "/triage SECRET")];
    let mut issue = history(body, &actions);
    issue.issue.title = "Check\u{e0053} or\u{200b}ders".into();
    let story = given([judging(issue.clone())]);
    let prompt = story.judge_prompt();
    let story = story
        .when(all([answered(judgement("proceed", &[(REAL, "not_met")])), looked(issue)]))
        .when(all([done("ci", false), done("join/1", false)]));
    for text in [prompt, story.child().2.params.to_string()] {
        assert!(text.contains("Seen.") && text.contains("totals"), "{text}");
        assert!(!text.contains("SECRET") && !text.contains(['\u{e0053}', '\u{200b}']), "{text}");
    }
}

#[test]
fn the_agents_words_give_the_forge_no_orders() {
    let orders = "Fine.\n/close\n<!-- tollgate:x --> <!-- triage:web-12:9 --> | @all";
    let mut answer = judgement("hold", &[(orders, "met")]);
    (answer["reason"], answer["risk"]) = (json!(orders), json!(orders));
    answer["evidence"][0]["criterion"] = json!(orders);
    answer["api_calls"] = json!([{ "source": orders, "ours": orders, "result": orders }]);
    let comment =
        given([judging(plain()), answered(answer), looked(plain())]).do_side_effects().remove(0);
    assert!(comment.lines().all(|line| !line.trim_start().starts_with('/')), "{comment}");
    assert!(!comment.contains("<!-- tollgate:x -->") && !comment.contains(" @all"), "{comment}");
}

#[test]
fn an_issue_that_is_too_long_is_held_unread() {
    let long = history(&"word ".repeat(20_000), &[]);
    given([started(long.clone()), side_effects_done(), looked(long)])
        .then_calls_a_person("so it was not judged")
        .then_ends(Status::Completed);
}

#[test]
fn a_trial_ends_at_the_ruling_and_writes_nothing() {
    let start = || -> Step {
        Box::new(|story| {
            let repo = &story.policy.repos[0].repo;
            story.send(Input::Start(trial(repo, &plain().issue, None, &story.policy)))
        })
    };
    let story = given([set_up(), start()]).then_runs(&["checkout"]).then_holds_its_claim(false);
    let story = story
        .when(all([checked_out(), said(judgement("proceed", &[(REAL, "not_met")])), cited()]))
        .then_writes(&["remove"])
        .then_ends(Status::Completed);
    assert_eq!(story.view().result["verdict"], "proceed");
    given([set_up(), start(), given_up("checkout", FailureKind::Permanent)])
        .then_writes(&["remove"]);
    given([set_up(), start(), cancel(OPERATOR)]).then_writes(&["remove"]);
}

#[test]
fn a_tracker_that_fails_is_only_told_of() {
    given([ruled("hold"), done("comment/2", ()), done("label/3", ())])
        .when(given_up("tracker/4", FailureKind::Permanent))
        .then_tells("Make one by hand")
        .then_ends(Status::Completed)
        .then_holds_its_claim(false);
}
