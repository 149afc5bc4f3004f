//! A run that triage has ordered: allowed by policy or at a gate, and shared by several issues.

use serde_json::json;
use tollgate_events::WorkflowId;
use tollgate_events::delivery::{Member, MemberUpdate};
use tollgate_events::run::Person;

use super::*;
use crate::delivery::{Delivery, FixUpdate, GroupRequest, Order};

const CLAIM: &str = "fix/web-12";
const WIDER: &str =
    "## Files to change\n\n- `src/export.rs`\n\n## Acceptance criteria\n\n- [ ] Both";

fn run_of(number: u64) -> WorkflowId {
    format!("00000000-0000-0000-0000-{number:012}").parse().unwrap()
}

fn member(number: u64, needs_gate: bool) -> Member {
    let (title, body) = (format!("Title of {number}"), String::new());
    let issue = Issue { at: issue(number), title, body, labels: vec![], open: true };
    Member { run: run_of(number), turn: 1, issue, findings: "It is missing.".into(), needs_gate }
}

fn started_under(parent: WorkflowId, needs_gate: bool) -> Step {
    let (branch, claim, member) = ("ai/issue-7-web-12".into(), CLAIM.into(), member(7, needs_gate));
    let params = Params { agent: None, source: Order::Group { branch, claim, member } };
    let mut start = params.start(APPROVER.origin());
    start.origin.person = Person::system();
    start.lineage.ancestors.push(parent);
    all([set_up(), input(Input::Start(start))])
}

fn planning(needs_gate: bool) -> Step {
    all([started_under(run_of(7), needs_gate), prepared(|_| {})])
}

fn allowed() -> Step {
    all([planning(false), wrote("plan", PLAN, "")])
}

fn opening(said: &str) -> Step {
    all([
        worked_and_said("implement", change("c1", &[SOURCE]), said),
        checked("c1", true),
        pushed(),
    ])
}

fn in_review() -> Step {
    all([allowed(), published("CRITERIA_MET:all"), setting(|story| drop(story.send_updates()))])
}

fn joins(number: u64, needs_gate: bool) -> Step {
    input(*Input::message::<Delivery>(GroupRequest::Join(member(number, needs_gate))))
}

fn leaves(number: u64) -> Step {
    input(*Input::message::<Delivery>(GroupRequest::Leave(run_of(number))))
}

fn whole() -> MemberUpdate {
    MemberUpdate::Opened { pull: pull(), unmet: None }
}

fn failed(step: Text, problem: &str) -> MemberUpdate {
    MemberUpdate::Failed { step, problem: problem.into() }
}

impl Story {
    fn send_updates(&mut self) -> Vec<(WorkflowId, MemberUpdate)> {
        let mut updates = Vec::new();
        while let Some(key) = self.running_key(|it| it.starts_with("tell/")) {
            let (to, Input::Message(message)) = self.sent_input(&key) else { panic!() };
            updates.push((to, serde_json::from_value::<FixUpdate>(message).unwrap().update));
            done(&key, ())(self).unwrap();
        }
        updates
    }

    /// To the runs of these issues.
    #[track_caller]
    fn then_sends(mut self, expected: &[(u64, MemberUpdate)]) -> Self {
        let expected = expected.iter().map(|(number, update)| (run_of(*number), update.clone()));
        assert_eq!(self.send_updates(), Vec::from_iter(expected));
        self
    }
}

#[test]
fn only_its_parent_starts_a_group_fix_and_only_workflows_join_it() {
    given([]).when(started_under(run_of(9), false)).then_invalid(None, "Only its parent");
    let (by, value) = (OPERATOR.person(), json!(member(9, false)));
    given([allowed()])
        .when(input(Input::Signal { by, name: "join".into(), value }))
        .then_invalid(None, "no signals");
}

#[test]
fn the_receipt_says_that_the_policy_and_no_person_allowed_it() {
    given([allowed(), opening("CRITERIA_MET:all")])
        .then_opens(false, "triage policy, not a person, allowed this attempt")
        .then_opens(false, "Closes #7");
}

#[test]
fn behind_a_gate_nothing_is_implemented_until_an_approver_agrees() {
    given([planning(true), wrote("plan", PLAN, "PLAN_CONFIRMED:")])
        .then_runs(&[])
        .when(all([approve(APPROVER, 1), opening("")]))
        .then_opens(false, "approved by approver");
}

#[test]
fn a_partial_fix_only_refers_to_its_issue_and_says_what_is_left() {
    let unmet = Some(Text::paragraphs([text!(unmet_some), Text::Markdown("- It is fast".into())]));
    given([allowed(), opening("CRITERIA_MET:1")])
        .then_opens(false, "Refs #7")
        .when(opened(false))
        .then_sends(&[(7, MemberUpdate::Opened { pull: pull(), unmet })]);
}

#[test]
fn checks_that_keep_failing_make_a_draft_that_closes_nothing() {
    given([setting(|story| story.policy.delivery.repair_rounds = 0), allowed()])
        .when(all([worked("implement", "c1", &[SOURCE]), checked("c1", false)]))
        .when(pushed())
        .then_opens(true, "Refs #7\n\n### Tollgate receipt\n\n❌ **Not proven.**");
}

#[test]
fn a_change_to_ci_is_never_pushed_and_fails_the_issue() {
    let mut story = given([setting(|story| story.policy.delivery.repair_rounds = 0), allowed()])
        .when(worked("implement", "c1", &[".github/workflows/ci.yml"]));
    assert!(matches!(story.send_updates()[..], [(_, MemberUpdate::Failed { .. })]));
    story.then_runs(&["remove"]).when(removed()).then_is(Status::Completed);
}

#[test]
fn a_failure_goes_to_the_issues_that_were_worked_on_and_frees_those_that_waited() {
    given([allowed(), joins(9, false), given_up("implement", FailureKind::Permanent)])
        .then_holds_its_claim(false)
        .then_sends(&[(7, failed(text!(step_implementing), CAUSE)), (9, MemberUpdate::Dropped)])
        .when(removed())
        .then_is(Status::Completed);
}

#[test]
fn a_pull_request_that_may_exist_is_not_given_up() {
    given([allowed(), opening(""), fails("pull", FailureKind::Unknown), after(ATTEMPT_PAUSE)])
        .when(given_up("pull", FailureKind::Permanent))
        .then_sends(&[])
        .then_asks("failure/pull", 1);
    given([allowed(), opening(""), given_up("pull", FailureKind::Permanent)])
        .then_sends(&[(7, failed(text!(step_opening_pull), CAUSE))]);
}

#[test]
fn issues_that_come_during_planning_share_the_plan_and_the_pull_request() {
    let ended = MemberUpdate::Ended { merged: true, is_whole: true };
    given([planning(false), joins(9, false), wrote("plan", PLAN, "")])
        .then_prompts("revise", "Title of 9")
        .when(all([wrote("revise", WIDER, ""), opening("CRITERIA_MET:all")]))
        .then_opens(false, "Closes #7\nCloses #9")
        .when(opened(false))
        .then_sends(&[(7, whole()), (9, whole())])
        .when(polled(pull_state(State::Merged, &[])))
        .then_sends(&[(7, ended.clone()), (9, ended)])
        .then_runs(&["remove"]);
}

#[test]
fn an_issue_that_joins_late_is_added_to_the_open_pull_request() {
    given([in_review(), joins(9, false), wrote("revise", WIDER, "")])
        .then_prompts("implement", "further issues")
        .when(all([worked("implement", "c2", &[SOURCE]), checked("c2", true)]))
        .then_sends(&[])
        .when(pushed())
        .then_sends(&[(9, whole())]);
}

#[test]
fn an_issue_that_needs_the_gate_brings_it_to_a_run_that_the_policy_allowed() {
    given([in_review(), joins(9, true), wrote("revise", WIDER, "")])
        .then_runs(&[])
        .then_asks("plan", 1)
        .when(approve(APPROVER, 1))
        .then_runs(&["implement"]);
}

#[test]
fn an_approval_of_the_plan_before_an_issue_joined_counts_for_nothing() {
    given([planning(true), wrote("plan", PLAN, ""), joins(9, false)])
        .when(approve(APPROVER, 1))
        .then_refused(Refusal::Withdrawn)
        .when(wrote("revise", WIDER, ""))
        .then_asks("plan", 2);
}

#[test]
fn a_failed_extension_offers_no_way_back_to_a_plan_that_lacks_an_issue() {
    let story = given([in_review(), joins(9, true), wrote("revise", WIDER, ""), joins(11, true)])
        .when(given_up("revise", FailureKind::Permanent));
    let choices = story.card().buttons.unwrap().choices;
    assert_eq!(Vec::from_iter(choices.iter().map(|it| &it.id)), ["retry", "cancel"]);
}

#[test]
fn a_late_issue_fails_alone() {
    given([in_review(), joins(9, false), wrote("revise", WIDER, "")])
        .when(given_up("implement", FailureKind::Permanent))
        .then_sends(&[(9, failed(text!(step_implementing), CAUSE))])
        .when(polled(pull_state(State::Closed, &[])))
        .then_sends(&[(7, MemberUpdate::Ended { merged: false, is_whole: true })]);
}

#[test]
fn an_issue_that_the_merge_has_overtaken_is_free_to_start_anew() {
    given([in_review(), joins(9, false), polled(pull_state(State::Merged, &[]))])
        .then_sends(&[
            (7, MemberUpdate::Ended { merged: true, is_whole: true }),
            (9, MemberUpdate::Dropped),
        ])
        .when(joins(11, false))
        .then_refused(Refusal::Ended(Status::Completed));
}

#[test]
fn an_issue_that_leaves_before_it_is_planned_for_disturbs_nobody() {
    given([allowed(), joins(9, false), leaves(9)])
        .then_sends(&[(9, MemberUpdate::Dropped)])
        .then_runs(&["implement"])
        .when(leaves(9))
        .then_refused(Refusal::NoSuchWorkflow);
}

#[test]
fn an_issue_that_leaves_unpublished_work_has_the_others_start_anew() {
    given([planning(false), joins(9, false), wrote("plan", PLAN, ""), leaves(7)])
        .then_holds_its_claim(false)
        .then_sends(&[(7, MemberUpdate::Dropped), (9, MemberUpdate::Dropped)])
        .when(removed())
        .then_is(Status::Cancelled);
}

#[test]
fn an_issue_cannot_be_taken_out_of_a_pull_request() {
    given([allowed(), opening(""), leaves(7)])
        .then_tells("can no longer be taken out")
        .then_runs(&["pull"]);
}

#[test]
fn a_person_who_cancels_the_fix_has_its_issues_told() {
    given([allowed(), cancel(APPROVER)]).then_sends(&[(7, MemberUpdate::Cancelled)]);
}

#[test]
fn a_fix_whose_gate_has_expired_is_still_the_one_for_its_source() {
    let story = given([planning(true), wrote("plan", PLAN, ""), after_hours(24 * 365)]);
    assert_eq!(story.card().buttons.unwrap().choices[0].id, crate::REOPEN);
    assert_eq!(story.claims()[0], CLAIM);
}

#[test]
fn a_group_whose_setup_fails_gives_up_before_it_spends() {
    let with_setup = configured(|repo| repo.work.setup = vec!["npm ci".into()]);
    given([started_under(run_of(7), false), with_setup, prepared(|_| {})])
        .when(setup::not_installed())
        .then_runs(&["remove", "tell/0"]);
}
