//! What an approver sees and sets going.

use tollgate_events::spec::RequestKind;

use super::*;
use crate::ChildEnd;

fn change() -> Task {
    let (title, text, context) =
        ("Export".into(), "As ``` CSV.".into(), vec![("The doc".into(), "Text".into())]);
    Task::Change { kind: RequestKind::Feat, title, text, context, builds: both() }
}

fn greeting() -> Task {
    Task::Pipeline { name: "hello".into(), inputs: [("name".into(), "Mina\nand Jo".into())].into() }
}

fn filing() -> Task {
    Task::Issue { kind: RequestKind::Fix, title: "Slow".into(), text: "It is slow.".into() }
}

fn child_ends(problem: Option<&'static str>, result: Value) -> Step {
    Box::new(move |story| {
        story.starts();
        let end = ChildEnd { problem: problem.map(Into::into), is_refused: false, result };
        story.send(Input::ChildEnded { child: story.view().children[0], end })
    })
}

#[test]
fn nothing_starts_before_an_approver_has_clicked() {
    for (task, kind) in [(change(), "delivery"), (greeting(), "pipeline"), (filing(), "spec")] {
        let mut story = given([offered(task, When::Now), chats(APPROVER, "Approved!")])
            .then_runs(&[])
            .when(choose(REQUESTER, "errand", 1, "approve"))
            .then_refused(Refusal::NotEntitled(Entitled::Approver))
            .when(approve(1));
        let [start] = story.starts().try_into().unwrap();
        assert_eq!((start.kind.as_str(), &start.thread), (kind, &Some(posted(0))));
        let child = given([equipped(), input(Input::Start(start))]);
        assert!(child.chat.iter().all(|(to, _)| *to == Destination::Thread(posted(0))));
    }
}

#[test]
fn the_card_shows_every_parameter() {
    given([offered(building(both()), When::Now), pinned("c1")]).then_shows(
        "- Repository: `acme/shop`\n- From: `main` at `c1`\n- Build ios: `ios.yml`, `flavor=prod`\n- Build android: `android.yml`");
    given([offered(change(), When::Now)])
        .then_shows("Export (feat)")
        .then_shows("````\nAs ``` CSV.\n````")
        .then_shows("also gets: The doc (sha256")
        .then_shows("pull request: ios: `ios.yml`, `flavor=prod`");
    given([offered(greeting(), When::Now)])
        .then_shows("`hello`")
        .then_shows("`name`:\n\n```\nMina\nand Jo\n```");
    given([offered(filing(), When::Now)]).then_shows("Slow (fix)").then_shows("It is slow.");
}

#[test]
fn two_runs_of_a_pipeline_are_told_apart_by_their_inputs() {
    let title = |task| english(&given([offered(task, When::Now)]).view().title);
    assert_eq!(title(greeting()), "Run hello (name=Mina and Jo)");
    assert_eq!(title(Task::Pipeline { name: "hello".into(), inputs: [].into() }), "Run hello");
}

#[test]
fn it_runs_by_the_config_of_the_day_of_its_approval() {
    let changes: [fn(&mut crate::RepoPolicy); 3] = [
        |repo| repo.channels.clear(),
        |repo| drop(repo.builds.remove("android")),
        |repo| {
            drop(
                repo.builds
                    .get_mut("ios")
                    .unwrap()
                    .inputs
                    .insert("flavor".into(), vec!["dev".into()]),
            )
        },
    ];
    for change in changes {
        given([offered(building(both()), When::Now), pinned("c1"), configured(change), approve(1)])
            .when(pinned("c1"))
            .then_tells("has stopped")
            .then_rests(Status::Completed);
    }
}

#[test]
fn a_card_that_has_expired_is_still_among_the_threads_errands() {
    given([offered(filing(), When::Now), after_hours(1_000)])
        .then_is_in_group("errands/C1/0")
        .when(approve(1))
        .then_refused(Refusal::Expired)
        .when(cancel(REQUESTER))
        .then_rests(Status::Cancelled);
}

#[test]
fn how_its_child_has_ended_is_said_in_the_thread() {
    for (task, end, words) in [
        (filing(), child_ends(None, Value::Null), "No issue was filed"),
        (greeting(), child_ends(None, json!("Hello!")), "Hello!"),
        (greeting(), child_ends(None, json!({ "verdict": "good" })), "verdict: good"),
        (change(), child_ends(Some(CAUSE), Value::Null), CAUSE),
    ] {
        given([offered(task, When::Now), approve(1)])
            .when(end)
            .then_tells(words)
            .then_rests(Status::Completed);
    }
}

#[test]
fn the_builds_of_a_change_are_offered_once_and_only_on_its_message() {
    let value = json!({ "branch": "feat/export", "commit": "c1", "has_passed": true });
    let signalled = |by| input(Input::Signal { by, name: "opened".into(), value: value.clone() });
    let opened = || input(Input::Message(value.clone()));
    for (commit, remark) in [("c1", "has passed the checks"), ("c2", "not the commit")] {
        let mut story =
            given([offered(change(), When::Now), approve(1), setting(|it| drop(it.starts()))])
                .when(signalled(APPROVER.person()))
                .then_invalid(None, "no signals")
                .when(opened())
                .when(opened());
        let builds = story.launched_errand();
        let Effect::Workspace(WorkspaceCall::ResolveRef(ResolveRef { git_ref, .. })) =
            builds.job("pin").effect
        else {
            panic!()
        };
        assert_eq!(git_ref.as_deref(), Some("feat/export"));
        builds.when(pinned(commit)).then_shows(remark).then_runs(&[]);
    }
}
