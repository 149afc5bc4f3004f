//! What code understands by itself.

use tollgate_events::conversation::Release;

use super::*;
use crate::card::View;
use crate::pipeline::{Installed, Template};

#[test]
fn a_mention_is_a_command_only_if_all_of_it_fits() {
    let policy = given([set_up()]).policy;
    let commands = [
        "",
        "Help!",
        ": status?",
        "`cancel`",
        "*stop*",
        "/status",
        "changelog",
        "changelog web",
        "build",
        "build iOS and android",
        "build ios,\u{a0}android ref=next flavor=prod",
        "review 12",
        "review PR web#12",
        "schedules",
        "schedules remove 6789ab",
    ];
    for text in commands {
        assert!(conversation::is_command_beside_a_run(text, "C1", &policy), "{text}");
    }
    let misses = [
        "help me with this",
        "status of the release?",
        "cancel my order",
        "don't cancel",
        "stop it",
        "changelog please",
        "changelog vault",
        "build the page above",
        "build ios tomorrow",
        "builds",
        "review this",
        "review 12 and merge it",
        "schedules are hard",
        "amend",
        "amend the title",
    ];
    for text in misses {
        assert!(!conversation::is_command_beside_a_run(text, "C1", &policy), "{text}");
    }
}

#[test]
fn without_a_model_commands_work_and_the_rest_gets_the_help() {
    given([set_up(), no_model()])
        .when(mention(1, "Why?"))
        .then_tells("has no model")
        .then_tells("acme/shop (builds: android, ios), acme/web.")
        .then_runs(&[]);
}

#[test]
fn a_review_is_offered_only_if_it_has_the_model_that_it_needs() {
    let review = |keys: &'static str| {
        setting(move |story| {
            let text = include_str!("../../pipeline/built_in/pr_review.toml");
            let text = text.replace("body = \"model\"", &format!("body = \"model\"\n{keys}"));
            let installed = Installed::new(Template::read("pr_review", &text).unwrap());
            story.policy.pipelines.installed.insert("pr_review".into(), installed);
        })
    };
    let asked = || mention(1, "review shop#7");
    given([set_up(), review(""), no_model()])
        .when(asked())
        .then_tells("needs a model")
        .then_runs(&[]);
    assert_eq!(given([set_up(), review(""), asked()]).orders().len(), 1);
    assert_eq!(given([set_up(), review("model = 'm'"), no_model(), asked()]).orders().len(), 1);
}

#[test]
fn build_offers_the_targets_each_with_its_own_inputs() {
    let orders = given([set_up(), mention(1, "build ref=Next flavor=prod")]).orders();
    let builds = json!([
        { "target": "android", "workflow": "android.yml", "inputs": {} },
        { "target": "ios", "workflow": "ios.yml", "inputs": { "flavor": "prod" } },
    ]);
    let task = json!({ "build": { "git_ref": "Next", "checked": null, "builds": builds } });
    assert_eq!(json!(orders), json!([{ "task": task, "when": "now" }]));
}

#[test]
fn a_command_that_cannot_be_carried_out_says_why() {
    for (text, why) in [
        ("build ios flavor=beta", "one of: dev, prod"),
        ("build android flavor=dev", "has no input"),
        ("build repo=web", "acme/web has no build targets"),
        ("build repo=vault", "not open to this channel"),
        ("changelog acme/vault", "not open to this channel"),
        ("changelog", "Which repository"),
        ("review web#3", "has no approvers"),
    ] {
        given([set_up()]).when(mention(1, text)).then_tells(why).then_runs(&[]);
    }
}

#[test]
fn changelog_lists_what_git_has_after_the_tag() {
    let tag = Some(("v1".into(), tollgate_events::Timestamp(5)));
    let release = Release { branch: "main".into(), tag, commits: vec!["m2".into()] };
    let pull = |number: u64| {
        listed(json!({
            "number": number, "title": "A *title*", "url": "https://forge.test/p",
            "state": "merged", "author": "mina", "merge_commit": format!("m{number}"),
        }))
    };
    let story = given([set_up(), mention(1, "changelog shop"), gives("command", release)])
        .when(gives("command", vec![pull(2), pull(1)]))
        .then_runs(&[]);
    assert_eq!(
        story.posts(),
        [
            "Merged into main of acme/shop since v1:\n\n- [\\#2](<https://forge.test/p>) A \\*title\\* (mina)"
        ]
    );
}

/// An errand, and with `changes` its delivery.
fn workflows_listed(changes: bool) -> Step {
    Box::new(move |story| {
        let errand = View {
            title: "Build ios".into(),
            step: "approval".into(),
            status: Status::Waiting,
            ..story.view()
        };
        let child = View {
            id: id().child(0, story.now),
            kind: "delivery".into(),
            has_discussion: true,
            ..errand.clone()
        };
        gives("command", vec![Vec::from_iter([errand].into_iter().chain(changes.then_some(child)))])(
            story,
        )
    })
}

#[test]
fn status_does_not_wait_for_the_turn() {
    given([thinking(), mention(2, "status")])
        .when(workflows_listed(false))
        .then_tells("- Answering a mention\n- Build ios, waiting: approval")
        .key("think");
}

#[test]
fn a_schedule_is_removed_in_the_name_of_who_asks() {
    given([set_up(), mention(1, "schedules remove 000000")])
        .when(workflows_listed(false))
        .then_tells("no schedule 000000");
    let story = given([
        set_up(),
        written(BYSTANDER, 1, "schedules remove 6789AB"),
        reactions(),
        workflows_listed(false),
    ]);
    let (_, input) = story.sent_input(&story.key("command"));
    assert!(matches!(input, Input::Cancel(by) if by.person == BYSTANDER.person()));
    story.when(breaks("command", FailureKind::Permanent)).then_tells("“Build ios” goes on.");
}

#[test]
fn only_an_approver_amends_a_change() {
    let amending = |by| given([set_up(), written(by, 1, "amend,Use tabs"), reactions()]);
    amending(REQUESTER)
        .when(workflows_listed(true))
        .then_tells("Only a listed approver")
        .then_runs(&[]);
    amending(APPROVER).when(workflows_listed(false)).then_tells("No change from this thread");
    let story = amending(GROUP_MEMBER).when(workflows_listed(true));
    let Effect::Workflows(WorkflowsCall::SendOnce(call)) = story.work("command") else { panic!() };
    assert!(matches!(*call.input, Input::Wrote(message) if message.text == "Use tabs"));
}
