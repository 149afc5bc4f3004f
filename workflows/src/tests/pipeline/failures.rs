//! Retries, kept errors, and what is never repeated unasked.

use std::time::Duration;

use tollgate_events::run::{FailureKind, Status};

use super::*;
use crate::effect::Mode;
use crate::tests::steps::{
    CAUSE, after, all, cut_off, given_up, reports, retry, shut_down, started_again, untranslated,
};
use crate::{ChildEnd, Progress};

fn script(keys: &str) -> Story {
    running(
        "",
        &format!(
        "first: after = \"start\", body = \"set\", value = 1
         it: after = \"first\", body = \"script\", run = \"x\", {keys}
         end: kind = \"terminal\", after = \"it\", result = \"{{{{ [it | default(0), errors] }}}}\""
    ),
    )
}

#[test]
fn retries_back_off_and_are_counted_in_the_log() {
    for (backoff, pauses) in [("linear", [60, 120, 180]), ("exponential", [60, 120, 240])] {
        let mut story =
            script(&format!("retry = {{ times = 3, delay = \"1m\", backoff = \"{backoff}\" }}"));
        for pause in pauses {
            story = story
                .when(fails("it"))
                .when(after(Duration::from_secs(pause - 1)))
                .then_runs(&[])
                .when(after(Duration::from_secs(1)));
        }
        story
            .when(fails("it"))
            .then_is(Status::Failed)
            .when(retry(APPROVER))
            .when(after(Duration::from_secs(10)))
            .when(fails("it"))
            .then_is(Status::Running);
    }
}

#[test]
fn a_failed_run_goes_on_from_the_failed_step() {
    let story = script("json = true")
        .when(untranslated("expected value at line 1 column 1"))
        .when(prints("it", "oops"))
        .then_shows("no JSON");
    assert_eq!(story.card().title.unwrap(), "Failed while running the step “it”");
    story
        .when(retry(APPROVER))
        .then_runs(&["p.it/1"])
        .when(prints("it", "7"))
        .then_gives(json!([7, {}]));
}

#[test]
fn continue_on_fail_keeps_the_error() {
    script("continue_on_fail = true")
        .when(fails("it"))
        .then_gives(json!([0, { "it": "It broke." }]));
}

#[test]
fn a_step_that_is_not_idempotent_is_never_repeated_unasked() {
    let crash = || cut_off("p.it/1");
    let keys = "idempotent = false, continue_on_fail = true, retry.times = 9";
    for mishap in [crash(), fails_with("it", Failure::unknown("502".into()), false)] {
        script(keys)
            .when(mishap)
            .when(after(Duration::from_hours(1)))
            .then_runs(&[])
            .then_shows("must not run twice")
            .when(retry(APPROVER))
            .then_runs(&["p.it/1"]);
    }
    script("idempotent = true").when(crash()).then_runs(&["p.it/1"]);
}

#[test]
fn one_that_only_waited_in_line_goes_on_unasked() {
    let in_line =
        || script("idempotent = false").when(reports("p.it/1", Progress::Queued { place: 1 }));
    in_line().when(shut_down()).then_runs(&[]).when(started_again()).then_runs(&["p.it/1"]);
    in_line().when(cut_off("p.it/1")).then_runs(&["p.it/1"]);
    in_line()
        .when(all([reports("p.it/1", Progress::Running), cut_off("p.it/1")]))
        .then_shows("must not run twice");
}

#[test]
fn a_shutdown_names_the_step_that_it_stops_and_spares_one_that_is_not_idempotent() {
    let stop = || all([reports("p.it/1", Progress::Running), shut_down()]);
    script("idempotent = true")
        .when(stop())
        .then_runs(&[])
        .then_tells("stopped while running the step “it”.");
    script("idempotent = false").when(stop()).then_runs(&["p.it/1"]);
}

#[test]
fn a_retry_looks_for_what_the_try_before_may_have_created() {
    let lost: Step = Box::new(|story| {
        story.send(story.report("p.it/0", Err(Failure::unknown("502".into())).into(), true))
    });
    let story = running(
        "",
        r#"it: after = "start", body = "comment", issue = 1, text = "Hi", retry.times = 1"#,
    );
    let marker = story.job("p.it/0").marker;
    let job = story.when(lost).when(after(Duration::from_secs(10))).job("p.it/0");
    assert_eq!((job.mode, job.marker), (Mode::FindOrDo, marker));
}

#[test]
fn a_timeout_limits_each_try_of_a_model_or_forge_step() {
    for body in [
        r#"body = "model", prompt = "x", schema.size = "integer""#,
        r#"body = "read_pr", pr = 1"#,
        r#"body = "comment", pr = 1, text = "Hi""#,
    ] {
        let step = |keys| running("", &format!("it: after = \"start\", {body}, {keys}"));
        assert_eq!(step("retry.times = 1").job("p.it/0").time_limit, None);
        // The second try begins when the step's own 5 s are long over.
        let story = step(r#"retry.times = 1, timeout = "5s", continue_on_fail = true"#)
            .when(given_up("p.it/0", FailureKind::Unknown))
            .when(after(Duration::from_mins(1)));
        assert_eq!(story.job("p.it/0").time_limit, Some(Duration::from_secs(5)));
        story
            .when(given_up("p.it/0", FailureKind::Unknown))
            .then_gives(json!({ "errors": { "it": CAUSE } }));
    }
}

#[test]
fn a_missing_value_is_an_error_wherever_it_is() {
    for value in [
        r#""{{ t.gone }}""#,
        r#""Is {{ t.gone }}""#,
        r#""{{ [1, t.gone] }}""#,
        r#"{ a = ["{{ {'b': t.gone} }}"] }"#,
    ] {
        running(
            "inputs.t = { type = \"table\", default = {} }",
            &format!("it: after = \"start\", body = \"set\", value = {value}"),
        )
        .then_is(Status::Failed)
        .then_shows("t.gone");
    }
}

#[test]
fn a_runaway_placeholder_or_value_fails_its_step() {
    for (value, said) in [
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "fuel"),
        ("{{ 'x' * 2000000 }}", "over the limit of 1 MB"),
    ] {
        let steps = format!("it: after = \"start\", body = \"set\", value = \"{value}\"");
        given([untranslated("engine ran out of fuel"), started("", &steps)]).then_shows(said);
    }
}

#[test]
fn a_child_that_waits_too_long_is_cancelled_and_its_late_end_is_ignored() {
    let story = running("", r#"it: after = "start", body = "delivery", issue = 1, timeout = "1h""#);
    let start = story.run.running().into_values().next().unwrap().to_owned();
    let child = start.rsplit('/').next().unwrap().parse().unwrap();
    let started: Step =
        Box::new(move |story| story.send(story.report(&start, Ok(Output::new(())).into(), false)));
    story
        .when(started)
        .then_is(Status::Waiting)
        .when(after(Duration::from_hours(1)))
        .then_runs(&[&format!("kin/stop/{child}")])
        .when(input(Input::ChildEnded {
            child,
            end: ChildEnd { problem: None, is_refused: false, result: json!(1) },
        }))
        .then_runs(&[])
        .then_is(Status::Failed);
}

#[test]
fn a_child_that_a_person_has_cancelled_is_neither_retried_nor_passed_over() {
    let story = running(
        "",
        r#"it: after = "start", body = "delivery", issue = 1, continue_on_fail = true, retry.times = 1"#,
    );
    let child = story
        .run
        .running()
        .into_values()
        .next()
        .unwrap()
        .rsplit('/')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    let end = ChildEnd {
        problem: Some("It was cancelled.".into()),
        is_refused: true,
        result: json!(null),
    };
    story.when(input(Input::ChildEnded { child, end })).then_is(Status::Failed).then_runs(&[]);
}

#[test]
fn a_message_that_no_catalogue_has_fails_its_step_and_is_named() {
    let steps = r#"a: after = "start", body = "set", value = "{{ ('no_' ~ 'id') | message }}", continue_on_fail = true
        b: after = "a", kind = "terminal", result = ["{{ errors.a }}", "{{ 'notes_new' | message }}"]"#;
    let error = "In `value`, invalid operation: there is no message `no_id`.";
    running("", steps).then_gives(json!([error, "New"]));
}

#[test]
fn a_message_without_one_of_its_values_fails_its_step_and_names_the_value() {
    let steps = r#"a: after = "start", body = "set", value = "{{ 'digest_heading' | message(rep='x') }}", continue_on_fail = true
        b: after = "a", kind = "terminal", result = ["{{ '$repo' in errors.a }}", "{{ 'lacks a value' in errors.a }}"]"#;
    running("", steps).then_gives(json!([true, true]));
}
