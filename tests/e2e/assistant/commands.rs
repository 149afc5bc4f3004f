//! The commands, and the cards that they and the model lead to.

use super::*;

#[tokio::test]
async fn commands_need_no_model() {
    let mut room = unserved_room("").await;
    room.reconfigure("name = \"gpt-5-mini\"", "");
    room.serve().await;
    room.ask("Help", "acme/shop (builds: android, ios)").await;
    room.ask("build the page above", "has no model").await;
    room.ask("status?", "Nothing runs").await;
    room.ask("build ios flavor=root", "one of: dev, prod").await;
    room.ask("build ios ref=nowhere", "nowhere").await;

    for (branch, title) in [("old", "Before the tag"), ("new", "After the tag")] {
        room.site.commit(&[(branch, "")]).await;
        room.site.git(&["push", "-q", "../remote.git", &format!("HEAD:refs/heads/{branch}")]).await;
        room.forge.merge(room.forge.open_pull(title, "", branch));
        if branch == "old" {
            room.site.git(&["--git-dir", "../remote.git", "tag", "v1.0", "develop"]).await;
        }
    }
    let changelog = room.ask("changelog", "since v1.0").await.text();
    assert!(changelog.contains("After the tag") && !changelog.contains("Before"), "{changelog}");
    assert!(room.model.requests("").is_empty());
}

#[tokio::test]
async fn a_build_is_of_the_approved_commit_and_a_failure_names_its_job() {
    let mut room = room("").await;
    room.mention(REQUESTER, "build ios flavor=prod").await;
    room.card("Build ios").await;
    room.site.commit(&[("late.txt", "")]).await;
    room.site.git(&["push", "-q", "../remote.git", "develop"]).await;
    room.site.rests().await;
    room.crash().await;
    room.approve("Build ios").await;
    room.card("has moved").await;
    assert!(room.repo.runs().is_empty());
    room.approve("has moved").await;
    let [run] = room.runs(1).await.try_into().unwrap();
    assert_eq!(run.inputs, json!({"flavor": "prod"}));
    room.repo.end_run(run.id, &[("lint", "success"), ("sign", "failure")]);
    room.message("The job sign has failed").await;
}

#[tokio::test]
async fn a_schedule_is_listed_and_removed_from_any_thread_of_its_channel() {
    let mut room = room("").await;
    let schedule = json!({"cron": "0 9 * * 1-5", "zone": "Asia/Seoul"});
    room.model.once(
        "",
        Reply::call(
            "propose_builds",
            json!({"builds": [{"target": "android"}], "schedule": schedule}),
        ),
    );
    room.mention(REQUESTER, "build android every weekday at nine").await;
    room.approve("0 9 * * 1-5").await;
    let said = room.message("is scheduled").await.text();
    let command = &said[said.find("schedules remove").unwrap()..][..23];
    room.crash().await;
    room.root = room.slack.plant(Message::typed(APPROVER, CHANNEL, "Another matter"));
    room.ask("schedules", "09:00 Asia/Seoul").await;
    room.after(&room.mention(tollgate_fakes::slack::BYSTANDER, command).await, "goes on").await;
    room.ask(command, "Cancelled").await;
    room.ask("schedules", "has no schedule").await;
}

#[tokio::test]
async fn a_pipeline_and_an_issue_run_in_the_thread() {
    let room = room("").await;
    room.model.once(
        "",
        Reply::calls([
            ("propose_pipeline", json!({"name": "hello"})),
            (
                "propose_issue",
                json!({"kind": "feat", "title": "Export orders", "text": "Finance wants CSV."}),
            ),
        ]),
    );
    room.mention(REQUESTER, "say hello, and file this").await;
    room.approve("Run hello").await;
    room.message("has completed").await;
    room.approve("Draft an issue").await;
    room.choose("accept").await;
    room.message("Created issue #1").await;
    assert_eq!(room.repo.created().len(), 1);
    room.ask("review 7", "Run pr_review (number=7)?").await;
    assert!(room.slack.messages().iter().all(|it| it.root_ts() == room.root.ts));
}

#[tokio::test]
async fn doctor_and_the_config_name_what_is_wrong() {
    let room = unserved_room("").await;
    room.notion.add_page("Notes", "");
    room.reconfigure("android.yml", "droid.yml");
    let said = room.site.run(&["doctor"]).await.exits(1).stdout;
    assert_has(&said, &["ok       Notion", "ok       Figma", "droid.yml"]);
    for (old, new, problem) in [
        ("{{ run_id }}", "{{ build_id }}", "It can use run_id"),
        ("[\"dev\", \"prod\"]", "[]", "the values that it may have"),
        ("builds.android", "builds.\"two words\"", "one word"),
    ] {
        room.reconfigure(old, new);
        assert_has(&room.site.run(&["list"]).await.exits(2).stderr, &["line ", problem]);
        room.reconfigure(new, old);
    }
}

#[tokio::test]
async fn only_an_approver_retries_a_build_and_a_new_commit_gets_a_new_card() {
    let room = room("").await;
    room.slack.set_usergroup("S0LEADS", &[]);
    let lost = tollgate_fakes::Answer::gateway_error(502);
    room.github.on("POST /dispatches").answer(lost);
    room.mention(REQUESTER, "build android").await;
    room.approve("Build android").await;
    let failure = room.slack.wait_card("retry").await;
    room.site.commit(&[("late.txt", "")]).await;
    room.site.git(&["push", "-q", "../remote.git", "develop"]).await;
    room.slack.click(REQUESTER, &failure, "retry").await;
    room.ephemeral(REQUESTER, "Only a listed approver").await;
    room.site.run(&["retry", "--all"]).await.exits(1).says("may have taken effect");

    room.slack.click(APPROVER, &failure, "retry").await;
    let late = room.site.git(&["rev-parse", "HEAD"]).await;
    room.card(late.trim()).await;
    assert!(room.repo.runs().is_empty());
    room.approve(late.trim()).await;
    room.runs(1).await;
}
