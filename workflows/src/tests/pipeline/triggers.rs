//! Which runs a time or a fact starts.

use tollgate_events::run::{Place, Status};
use tollgate_events::{Money, Spent, Timestamp};

use super::*;

use crate::pipeline::{Fact, FactKind};
use crate::tests::steps::{listed, policy};

fn with_trigger(top: &str, keys: &str) -> Policy {
    let mut policy = policy();
    install(&mut policy, "p", &text(top, &format!("it: kind = \"trigger\", {keys}")));
    policy
}

fn at(time: &str) -> Timestamp {
    Timestamp(time.parse::<jiff::Timestamp>().unwrap().as_millisecond() as u64)
}

/// The times of the runs between two looks at the clock, without their year.
fn due(keys: &str, last: &str, now: &str) -> Vec<String> {
    let policy = with_trigger("", keys);
    let (firings, _) = policy.pipelines.schedules().next().unwrap().due(at(last), at(now), &policy);
    firings
        .iter()
        .map(|it| it.start.params["fired"]["event"]["time"].as_str().unwrap()[5..16].into())
        .collect()
}

#[test]
fn missed_times_follow_the_rule() {
    let (last, late) = ("2027-01-01T00:00:00Z", "2027-01-03T05:00:00Z");
    let cron = |missed| {
        format!(r#"on = "cron", cron = "0 9 * * *", timezone = "Asia/Seoul", missed = "{missed}""#)
    };
    assert_eq!(due(&cron("all"), last, late), ["01-02T00:00", "01-03T00:00"]);
    assert_eq!(due(&cron("once"), last, late), ["01-03T00:00"]);
    assert_eq!(due(&cron("skip"), last, late), [""; 0]);
    assert_eq!(due(&cron("skip"), last, "2027-01-03T00:00:09Z"), ["01-03T00:00"]);
    assert_eq!(due(&cron("all"), late, last), [""; 0]);
    assert_eq!(
        due(r#"on = "interval", every = "20h", missed = "all""#, last, late),
        ["01-01T20:00", "01-02T16:00"]
    );
    for keys in [r#"on = "interval", every = "1s""#, r#"on = "cron", cron = "* * * * *""#] {
        assert_eq!(
            due(&format!("{keys}, missed = \"all\""), last, "2037-01-01T00:00:00Z").len(),
            100
        );
    }
}

#[test]
fn a_time_that_the_clocks_skip_or_repeat_fires_once() {
    let keys = r#"on = "cron", cron = "30 2 * * *", timezone = "Europe/Berlin", missed = "all""#;
    assert_eq!(
        due(keys, "2027-03-27T12:00:00Z", "2027-03-29T12:00:00Z"),
        ["03-28T01:00", "03-29T00:30"]
    );
    assert_eq!(
        due(keys, "2027-10-30T12:00:00Z", "2027-11-01T12:00:00Z"),
        ["10-31T00:30", "11-01T01:30"]
    );
}

#[test]
fn a_filter_that_fails_starts_a_run_that_says_so() {
    let keys = r#"on = "message", channel = "C1", when = "event.text | int > 3", inputs.n = "{{ event.text }}""#;
    let mut policy = with_trigger("inputs.n = { type = \"integer\" }", keys);
    policy.pipelines.has_chat = true;
    let firings =
        |channel, text| Fact::of_message(channel, "1", &APPROVER.person(), text).firings(&policy);
    assert_eq!([firings("C1", "3").len(), firings("C2", "4").len()], [0, 0]);
    let started = |text| {
        let (start, policy) = (firings("C1", text).remove(0).start, policy.clone());
        assert_eq!(start.origin.place, Place::Chat { channel: "C1".into() });
        given([setting(|story| story.policy = policy), input(Input::Start(start))])
    };
    assert!(started("4").then_gives(json!({ "n": 4, "errors": {} })).chat.is_empty());
    assert_eq!(started("four").then_is(Status::Failed).then_shows("when").chat.len(), 2);
}

#[test]
fn a_budget_threshold_has_one_key_a_day() {
    let policy = with_trigger("", r#"on = "budget_threshold", percent = 80"#);
    let keys = |time, money| {
        let fact = Fact::of_budget(
            at(time),
            Spent { money: Money(money), tokens: 0 },
            Spent { money: Money(100), tokens: 9 },
        );
        Vec::from_iter(fact.firings(&policy).into_iter().map(|firing| firing.idempotency_key))
    };
    assert_eq!(keys("2027-01-01T01:00:00Z", 79), [""; 0]);
    assert_eq!(keys("2027-01-01T01:00:00Z", 80), keys("2027-01-01T23:00:00Z", 200));
    assert_ne!(keys("2027-01-01T01:00:00Z", 80), keys("2027-01-02T01:00:00Z", 80));
}

#[test]
fn a_disabled_pipeline_listens_for_nothing() {
    let mut policy = with_trigger("", r#"on = "repo_added""#);
    assert!(policy.pipelines.listens_for(FactKind::RepoAdded));
    policy.pipelines.installed.values_mut().for_each(|it| it.enabled = false);
    assert!(Fact::repo_added(&policy.repos[0].repo).firings(&policy).is_empty());
}

#[test]
fn a_template_can_name_every_field_of_a_forge_s_event() {
    let item = listed(json!({ "state": "merged" }));
    let policy = with_trigger("", r#"on = "pr_merged""#);
    let fact = Fact::of_forge(FactKind::PrMerged, &policy.repos[0].repo, &item, "", None);
    let params = fact.firings(&policy).remove(0).start.params;
    for field in params["fired"]["event"].as_object().unwrap().keys() {
        with_trigger("", &format!(r#"on = "pr_merged", when = "event.{field}""#));
    }
}
