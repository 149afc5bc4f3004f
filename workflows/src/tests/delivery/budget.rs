//! Spend, slots and crashes during long work.

use tollgate_events::Money;
use tollgate_events::run::{Estimate, EstimateReason, Usage};

use super::*;
use crate::Progress;

fn spends(key: &'static str, usd: Option<u64>, output_tokens: u64) -> Step {
    let cost = usd.map(|usd| Money(usd * 1_000_000));
    let usage = Usage {
        model: "m".into(),
        input_tokens: 0,
        cached_tokens: 0,
        output_tokens,
        cost,
        estimate: None,
    };
    all([reports(key, Progress::Spent(usage)), reports(key, Progress::Calling)])
}

fn is_estimated(model: &str, usd: u64, reason: EstimateReason) -> Step {
    let usage = Usage {
        model: model.into(),
        input_tokens: 0,
        cached_tokens: 0,
        output_tokens: 100,
        cost: None,
        estimate: Some(Estimate { cost: Money(usd * 1_000_000), reason }),
    };
    all([reports("implement", Progress::Spent(usage)), reports("implement", Progress::Calling)])
}

#[test]
fn at_the_cap_the_agent_is_stopped_and_an_approver_is_asked() {
    given([approved(), spends("implement", Some(9), 0)])
        .then_runs(&["implement"])
        .when(spends("implement", Some(1), 0))
        .then_runs(&[])
        .then_shows("It has used $10.00")
        .when(choose(APPROVER, "budget", 1, "continue"))
        .when(spends("implement", Some(9), 0))
        .then_runs(&["implement"])
        .when(spends("implement", Some(1), 0))
        .then_asks("budget", 2);
}

#[test]
fn what_the_spec_and_earlier_runs_cost_counts_too() {
    given([others_spent("issue/acme/shop/7", 8), approved(), spends("implement", Some(2), 0)])
        .then_shows("$10.00");
}

#[test]
fn the_daily_cap_holds_up_an_agent_before_it_starts() {
    given([others_spent("day/19675", 100), planning_in(|_| {})])
        .then_runs(&[])
        .then_asks("budget", 1);
}

#[test]
fn where_the_price_is_unknown_tokens_are_capped() {
    given([approved(), spends("implement", None, 2_000_000)])
        .then_shows("2000000 tokens of unknown price");
}

#[test]
fn an_estimate_counts_against_the_dollar_cap_and_is_marked() {
    given([approved(), is_estimated("m", 9, EstimateReason::NoPrice)])
        .then_runs(&["implement"])
        .when(is_estimated("m", 1, EstimateReason::NoPrice))
        .then_runs(&[])
        .then_shows("It has used $10.00 (estimate, with 200 tokens of unknown price)");
}

#[test]
fn an_estimate_counts_against_the_daily_cap() {
    given([
        others_spent("day/19675", 99),
        approved(),
        is_estimated("m", 1, EstimateReason::NoUsage),
    ])
    .then_shows("All requests together have used $100.00 (estimate");
}

#[test]
fn people_are_told_once_of_each_model_without_a_price_and_of_no_more_than_three() {
    let calls = ["a", "a", "b", "c", "d"].map(|it| is_estimated(it, 1, EstimateReason::NoPrice));
    let notices = given([approved(), all(calls)]).notices();
    let told = |name| notices.iter().filter(|it| it.contains(&format!("of `{name}`"))).count();
    assert_eq!(["a", "b", "c", "d"].map(told), [1, 1, 1, 0]);
}

#[test]
fn the_status_card_shows_the_place_in_line_the_time_and_the_spend() {
    let story = given([approved(), reports("implement", Progress::Queued { place: 2 })]);
    assert_eq!(story.chat[0].1.body, "Number 2 in line for implementing.");
    let story = story.when(all([
        spends("implement", Some(3), 0),
        after_hours(1),
        reports("implement", Progress::Running),
    ]));
    assert_eq!(story.chat[0].1.footer.as_deref(), Some("acme/shop · 1 h · $3.00 · Requested by"));
}

fn crash() -> Step {
    all([reports("implement", Progress::Running), cut_off("implement")])
}

#[test]
fn a_clean_restart_is_no_crash_and_starts_their_count_again() {
    let restart = || all([reports("implement", Progress::Running), shut_down(), started_again()]);
    given([approved(), crash(), crash(), crash(), restart(), restart(), restart()])
        .when(restart())
        .then_tells("was stopped while implementing")
        .when(all([crash(), crash(), crash()]))
        .then_runs(&["implement"])
        .when(crash())
        .then_is(Status::Failed);
}

#[test]
fn a_shutdown_silently_takes_work_out_of_the_line_and_leaves_quick_work_alone() {
    let story = given([approved(), reports("implement", Progress::Queued { place: 1 })])
        .when(shut_down())
        .then_runs(&[]);
    assert!(story.notices().is_empty());
    story.when(started_again()).then_runs(&["implement"]);
    given([set_up(), deliver(APPROVER)]).when(shut_down()).then_records(&[]).then_runs(&["issue"]);
}

#[test]
fn after_a_crash_a_stage_goes_on_a_bounded_number_of_times() {
    given([approved(), crash(), crash(), crash()])
        .then_tells("was stopped while implementing")
        .then_runs(&["implement"])
        .when(crash())
        .then_shows("died 4 times");
}

#[test]
fn work_that_waited_for_the_daily_cap_goes_on_when_woken_the_next_day() {
    given([others_spent("day/19675", 100), planning_in(|_| {})])
        .when(after_hours(2))
        .then_runs(&["plan"]);
}
