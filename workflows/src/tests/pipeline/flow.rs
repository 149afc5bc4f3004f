//! When steps run, and what they see.

use tollgate_events::run::{Class, Status};

use super::*;
use crate::effect::{ChatCall, Destination, Effect, PostCard, RunScript, SandboxCall};
use crate::tests::steps::{OPERATOR, REQUESTER, after_hours, choose, delivered, slow_chat};
use crate::{Entitled, Refusal};

const RACE: &str = r#"
    a: after = "start", body = "script", run = "x", save = "all", json = true
    b: after = "start", body = "script", run = "x", save = "all", json = true
    end: kind = "terminal", after = ["a", "b"], result = "{{ all }}"
"#;

#[test]
fn parallel_writes_merge_in_the_order_of_the_file_whichever_is_first() {
    for (reducer, a, b, merged) in [
        ("override", "1", "2", json!(2)),
        ("append", "[1]", "2", json!([[1], 2])),
        ("merge_lists", "[1, 2]", "[2]", json!([1, 2, 2])),
        ("merge_maps", r#"{"x": 1, "y": 1}"#, r#"{"y": 2}"#, json!({ "x": 1, "y": 2 })),
        ("sum", "1", "2.5", json!(3.5)),
    ] {
        let top = format!("reducers.all = \"{reducer}\"");
        running(&top, RACE).when(prints("a", a)).when(prints("b", b)).then_gives(merged.clone());
        running(&top, RACE).when(prints("b", b)).when(prints("a", a)).then_gives(merged);
    }
}

#[test]
fn a_write_that_its_reducer_cannot_take_fails_its_own_step() {
    running("reducers.all = \"sum\"", RACE).when(prints("a", "[]")).then_shows("needs a number");
}

#[test]
fn a_step_does_not_see_a_parallel_write_that_came_earlier() {
    let steps = r#"
        first: after = "start", body = "set", save = "all", value = 1
        fast: after = "first", body = "set", save = "all", value = 2
        slow: after = "first", body = "script", run = "x"
        end: kind = "terminal", after = "slow", result = "{{ all }}"
    "#;
    running("reducers.all = \"append\"", steps).when(prints("slow", "")).then_gives(json!([1]));
}

#[test]
fn a_join_waits_neither_for_a_branch_not_taken_nor_for_another_trigger() {
    let steps = r#"
        other: kind = "trigger", on = "pr_merged"
        pick: kind = "router", after = "start", routes = [{ when = "size > 9", to = "big" }], default = "small"
        big: after = "pick", body = "set", save = "word", value = "big"
        bigger: after = "big", body = "script", run = "x"
        small: after = "pick", body = "set", save = "word", value = "small"
        both: kind = "join", after = ["bigger", "small", "other"]
        end: kind = "terminal", after = "both", result = "{{ word }}"
    "#;
    let top = |size| format!("inputs.size = {{ type = \"integer\", default = {size} }}");
    running(&top(1), steps).then_gives(json!("small"));
    running(&top(10), steps)
        .then_runs(&["p.bigger/1"])
        .when(prints("bigger", ""))
        .then_gives(json!("big"));
}

const EACH: &str = r#"
    each: kind = "for_each", after = "start", items = "list", parallel = 2, max_items = 3, body = "script", run = "x", args = ["{{ item }}", "{{ index }}"], continue_on_fail = true
    end: kind = "terminal", after = "each", result = ["{{ each }}", "{{ errors }}"]
"#;

fn over(list: &str) -> Story {
    running(&format!("inputs.list = {{ type = \"list\", default = {list} }}"), EACH)
}

#[test]
fn items_run_a_few_at_a_time_and_their_results_keep_their_order() {
    let story = over(r#"["a", "$(b); {{ c }}", "d"]"#).then_runs(&["p.each/0/1", "p.each/1/1"]);
    let Effect::Sandbox(SandboxCall::RunScript(RunScript { worktree: None, script: call })) =
        story.job("p.each/1/1").effect
    else {
        panic!("no script")
    };
    assert_eq!((&*call.script, call.arguments), ("x", vec!["$(b); {{ c }}".into(), "1".into()]));
    story
        .when(fails("each/1"))
        .when(prints("each/2", "third"))
        .when(prints("each/0", "first"))
        .then_gives(json!([["first", null, "third"], { "each": { "1": "It broke." } }]));
}

#[test]
fn an_empty_list_completes_and_a_long_one_fails() {
    over("[]").then_gives(json!([[], {}]));
    let story = running(
        "",
        &EACH.replace("\"list\"", "\"range(4)\"").replace(", continue_on_fail = true", ""),
    );
    story.then_is(Status::Failed).then_shows("It has 4 items");
}

#[test]
fn a_run_has_no_more_effects_under_way_than_it_may() {
    running("parallel = 1\nreducers.all = \"sum\"", RACE)
        .then_runs(&["p.a/1"])
        .when(prints("a", "1"))
        .then_runs(&["p.b/1"]);
}

#[test]
fn a_run_keeps_the_template_that_it_started_with() {
    running("reducers.all = \"sum\"", RACE)
        .when(setting(|story| story.policy.pipelines.installed.clear()))
        .when(prints("a", "1"))
        .when(prints("b", "1"))
        .then_gives(json!(2));
}

const GATED: &str = r#"
    ask: after = "start", body = "human", show = "Tell @team", timeout = "2h"
    beside: after = "start", body = "set", value = 1
    end: kind = "terminal", after = ["ask", "beside"], result = "{{ ask }}"
"#;

#[test]
fn only_an_approver_passes_a_gate_and_a_rejection_ends_the_run() {
    running("", GATED)
        .then_hides("@team")
        .when(choose(REQUESTER, "p.ask", 1, "approve"))
        .then_refused(Refusal::NotEntitled(Entitled::Approver))
        .when(choose(APPROVER, "p.ask", 1, "approve"))
        .then_gives(json!({ "approved": true, "by": "approver" }));
    running("", GATED).when(choose(APPROVER, "p.ask", 1, "reject")).then_rests(Status::Cancelled);
}

#[test]
fn a_gate_expires_at_its_own_time_and_a_retry_asks_again() {
    running("", GATED)
        .when(after_hours(1))
        .then_tells("Reminder")
        .when(after_hours(1))
        .then_asks("failure/p.ask", 1)
        .when(choose(APPROVER, "failure/p.ask", 1, "retry"))
        .then_asks("p.ask", 2);
    running("", &GATED.replace("timeout", "on_reject = \"continue\", timeout"))
        .when(after_hours(2))
        .then_gives(json!({ "approved": false, "by": null }));
}

#[test]
fn a_signal_is_kept_for_its_step_and_a_wait_ends_after_a_day() {
    let steps = r#"
        nap: after = "start", body = "wait", for = "48h"
        one: after = "nap", body = "wait", signal = "go"
        two: after = "one", body = "wait", signal = "go"
        end: kind = "terminal", after = "two", result = ["{{ one }}", "{{ two }}"]
    "#;
    running("", steps)
        .when(signal("og", json!(0)))
        .then_invalid(None, "No step of this run waits for `og`")
        .when(signal("go", json!(1)))
        .when(after_hours(47))
        .then_is(Status::Waiting)
        .when(after_hours(1))
        .when(after_hours(24))
        .then_shows("longer than its")
        .when(choose(APPROVER, "failure/p.two", 1, "retry"))
        .when(signal("go", json!(2)))
        .then_gives(json!([1, 2]));
}

#[test]
fn a_wait_until_a_time_ends_then_or_at_once_if_that_is_past() {
    let until = |time: &str| {
        running(
            &format!("inputs.at.default = \"{time}\""),
            r#"it: after = "start", body = "wait", until = "{{ at }}""#,
        )
    };
    // Two days after a story's start, and so beyond the day that a signal is waited for.
    until("2023-11-17T07:13:20+09:00")
        .when(after_hours(47))
        .then_is(Status::Waiting)
        .when(after_hours(1))
        .then_rests(Status::Completed);
    until("1969-01-01T00:00:00Z").when(after_hours(0)).then_rests(Status::Completed);
    until("tomorrow").then_is(Status::Failed).then_shows("has to be a time");
}

#[test]
fn a_post_goes_to_its_channel_pings_nobody_and_gives_its_url() {
    let steps = r#"
        it: after = "start", body = "post", channel = "C9", text = "Out now, @team"
        end: kind = "terminal", after = "it", result = "{{ it.url }}"
    "#;
    let text = text("", steps);
    let story = given([
        setting(move |story| install(&mut story.policy, "p", &text)),
        slow_chat(),
        input(Input::Start(Params::new("p", []).start(OPERATOR.origin()))),
    ]);
    let job = story.job("p.it/0");
    let Effect::Chat(ChatCall::PostCard(PostCard { to, card })) = job.effect else {
        panic!("no post")
    };
    assert_eq!((job.class, to), (Class::Findable, Destination::Channel("C9".into())));
    assert!(card.body.starts_with("Out now") && !card.body.contains("@team"));
    story.when(delivered("p.it/0")).then_gives(json!("https://chat.test/0"));
}
