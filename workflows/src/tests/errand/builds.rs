//! Builds: dispatch, follow, and the link or the failure.

use super::*;

fn dispatching(builds: Vec<Build>) -> Story {
    given([offered(building(builds), When::Now), pinned("c1"), approve(1), pinned("c1")])
}

fn run(key: &str, conclusion: Option<&str>, change: impl FnOnce(&mut CiRun)) -> Step {
    let (url, conclusion) = ("https://forge.test/run".into(), conclusion.map(String::from));
    let mut run = CiRun {
        id: 70,
        url,
        conclusion,
        number: Some(5),
        commit: Some("c1".into()),
        ..CiRun::default()
    };
    change(&mut run);
    match crate::step_of(key) {
        "dispatch" => done(key, Dispatched::Started(run)),
        "seek" => done(key, Some(run)),
        _ => done(key, run),
    }
}

fn started(key: &str) -> Step {
    run(key, None, |_| {})
}

fn following() -> Story {
    dispatching(both())
        .then_runs(&["dispatch/0", "dispatch/1"])
        .when(started("dispatch/0"))
        .when(started("dispatch/1"))
        .when(after_hours(1))
        .then_runs(&[])
        .then_polls(&["follow/0", "follow/1"])
}

#[test]
fn a_ref_that_has_moved_needs_a_new_approval() {
    let story =
        given([offered(building(both()), When::Now), pinned("c1"), approve(1), pinned("c2")])
            .then_asks("errand", 2)
            .then_shows("main has moved")
            .then_shows("`c2`")
            .then_runs(&[])
            .when(approve(2))
            .when(pinned("c2"));
    let Dispatch { workflow, git_ref, commit, inputs } = story.dispatch("dispatch/0");
    assert_eq!(
        json!([workflow, git_ref, commit, inputs]),
        json!(["ios.yml", "main", "c2", { "flavor": "prod" }])
    );
}

#[test]
fn only_an_approver_retries_a_build_and_only_for_the_approved_commit() {
    let not_entitled = || Refusal::NotEntitled(Entitled::Approver);
    let story = dispatching(both()[..1].into())
        .when(fails("dispatch/0", FailureKind::Unknown))
        .then_shows("Waiting for an approver")
        .when(retry(REQUESTER))
        .then_refused(not_entitled())
        .when(choose(REQUESTER, "failure/dispatch/0", 1, "retry"))
        .then_refused(not_entitled())
        .when(retry(APPROVER));
    assert_eq!(story.dispatch("dispatch/0").commit.unwrap(), "c1");
    let mut story = story
        .when(done("dispatch/0", Dispatched::RefMoved { commit: "c2".into() }))
        .then_tells("main has a new commit");
    story
        .launched_errand()
        .when(pinned("c2"))
        .then_asks("errand", 1)
        .then_shows("`c2`")
        .then_runs(&[]);
}

#[test]
fn after_a_restore_an_approver_is_asked_before_a_dispatch() {
    given([offered(building(both()[..1].into()), When::Now), pinned("c1"), restored()])
        .when(all([approve(1), pinned("c1")]))
        .then_runs(&[])
        .then_is(Status::Failed)
        .then_shows("restored from a copy")
        .when(retry(APPROVER))
        .then_runs(&["dispatch/0"]);
}

#[test]
fn also_before_one_that_was_waiting_for_its_next_try() {
    given([offered(building(both()[..1].into()), When::Now), pinned("c1")])
        .when(all([approve(1), pinned("c1"), fails("dispatch/0", FailureKind::Transient)]))
        .when(restored())
        .then_runs(&[])
        .then_shows("restored from a copy")
        .when(retry(APPROVER))
        .then_runs(&["dispatch/0"]);
}

#[test]
fn a_ref_that_does_not_exist_gets_no_card() {
    given([offered(building(both()), When::Now)])
        .when(given_up("pin", FailureKind::Permanent))
        .then_tells(CAUSE)
        .then_rests(Status::Completed);
    given([offered(building(both()), When::Now)])
        .when(done("pin", None::<ResolvedRef>))
        .then_tells("has no branch or tag")
        .then_rests(Status::Completed);
}

#[test]
fn each_build_gets_its_link_and_its_code() {
    let artifact = Artifact { name: "apk".into(), url: "https://forge.test/apk".into() };
    let mut story = following();
    for (place, step, url) in [
        (
            1,
            run("follow/1", Some("success"), |run| run.artifacts = vec![artifact]),
            "https://forge.test/apk",
        ),
        (0, run("follow/0", Some("success"), |_| {}), "https://get.test/prod/5"),
    ] {
        let key = format!("show/{place}");
        story = story.when(step).then_tells(url);
        assert!(
            matches!(story.job(&key).effect, Effect::Chat(ChatCall::PostQrCode(call)) if call.link == url)
        );
        story = story.when(done(&key, ()));
    }
    assert_eq!(
        english(&story.then_rests(Status::Completed).view().outcome.unwrap()),
        "Built 2 of 2"
    );
}

#[test]
fn a_build_without_a_link_says_why_and_the_other_goes_on() {
    for (step, why) in [
        (
            run("follow/1", Some("failure"), |run| run.failed_jobs = vec!["sign".into()]),
            "The job sign has failed",
        ),
        (
            run("follow/1", Some("success"), |run| run.commit = Some("c2".into())),
            "a commit that was not approved",
        ),
        (run("follow/1", Some("success"), |_| {}), "no artifact"),
        (
            run("follow/1", Some("success"), |run| run.artifacts_problem = Some("Down.".into())),
            "could not be listed. Down.",
        ),
        (given_up("follow/1", FailureKind::Permanent), "cannot be followed"),
    ] {
        following().when(step).then_tells(why).then_runs(&[]).then_polls(&["follow/0"]);
    }
}

#[test]
fn a_build_that_is_still_running_costs_no_record() {
    following()
        .when(all([started("follow/0"), given_up("follow/1", FailureKind::Transient)]))
        .then_records(&[])
        .when(run("follow/0", Some("failure"), |_| {}))
        .then_tells("has failed: ")
        .then_polls(&["follow/1"]);
}

#[test]
fn a_build_is_followed_through_an_outage_for_a_day() {
    following()
        .when(given_up("follow/0", FailureKind::Unknown))
        .when(after_hours(24))
        .when(started("follow/0"))
        .then_tells("has not ended in time");
}

#[test]
fn an_unknown_dispatch_is_repeated_only_on_a_retry_and_then_has_its_own_day() {
    let story = dispatching(both()[..1].into())
        .when(fails("dispatch/0", FailureKind::Unknown))
        .when(after_hours(1_000))
        .then_runs(&[])
        .then_is_in_group("errands/C1/0")
        .when(retry(APPROVER))
        .when(started("dispatch/0"))
        .when(after_hours(1))
        .when(started("follow/0"));
    story.when(after_hours(1)).then_runs(&[]).then_polls(&["follow/0"]);
}

fn seeking(builds: Vec<Build>) -> Story {
    dispatching(builds)
        .when(fails("dispatch/0", FailureKind::Interrupted))
        .when(choose(APPROVER, "failure/dispatch/0", 1, "follow"))
        .then_runs(&["dispatch/1", "seek/0"])
}

#[test]
fn the_run_of_an_unknown_dispatch_can_be_looked_for() {
    seeking(both()).when(started("seek/0")).then_tells("The ios build has started");
    seeking(both())
        .when(done("seek/0", None::<CiRun>))
        .then_tells("has not started")
        .then_runs(&["dispatch/1"]);
}

#[test]
fn a_run_that_may_be_another_builds_is_not_taken_over() {
    let twins = || vec![both().remove(0), Build { inputs: [].into(), ..both().remove(0) }];
    seeking(twins()).when(started("seek/0")).then_tells("at the same time as another");
    seeking(twins()).when(started("dispatch/1")).when(started("seek/0")).then_tells("has started");
}
