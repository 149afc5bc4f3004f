//! Which issues get a run, and how they are heard of.

use futures_util::{StreamExt, stream};
use rustix::process::Signal;
use tollgate_fakes::slack::CHANNEL;

use super::*;

on_both! {
    async fn webhooks_that_race_or_come_late_start_one_run(kind) {
        let inbox = inbox(kind, "").await;
        inbox.agent.hold("judge");
        let opened = inbox.forge.writer().open("Check the app", "SAY:no_action", &[]);
        tokio::join!(inbox.notify(&opened), inbox.notify(&opened));
        inbox.agent.held("judge").await;
        inbox.labelled(opened.number, "ai::in-progress").await;
        // The label is no lock.
        inbox.notify(&inbox.forge.writer().unlabel(opened.number, "ai::in-progress")).await;
        inbox.notify(&opened).await;
        inbox.agent.release("judge");
        inbox.labelled(opened.number, DONE).await;
        inbox.notify(&opened).await;
        inbox.labelled(inbox.report("hold").await, NEEDS_HUMAN).await;
        inbox.ends(2).await;
        assert_eq!(inbox.forge.issue(opened.number).comments.len(), 1);
    }

    async fn the_sweep_finds_what_no_webhook_told_of_a_few_at_a_time(kind) {
        let mut inbox = unserved_inbox(kind, "sweep_limit = 2\nlabels = [\"web\"]").await;
        let writer = inbox.forge.writer();
        let open = |labels| writer.open("Check the app", "SAY:no_action", labels).number;
        let [other, _, _, last] = [&[][..], &["web"], &["web"], &["web"]].map(open);
        inbox.serve().await;
        inbox.ends(2).await;
        assert_eq!(inbox.forge.issue(last).labels, ["web"]);
        inbox.reconfigure("sweep_limit", "sweep_every = \"200ms\"\nsweep_limit");
        inbox.crash().await;
        inbox.ends(3).await;
        open(&["web"]);
        inbox.ends(4).await;
        assert!(inbox.forge.issue(other).comments.is_empty());
    }

    async fn a_new_revision_is_judged_again_and_the_same_one_is_not(kind) {
        let inbox = inbox(kind, "marker = \"<!-- sync {key}@{rev} -->\"").await;
        let (bot, outsider) = (inbox.forge.writer(), inbox.forge.outsider());
        let opened = bot.open("Check the app", "<!-- sync web-7@1 -->\nSAY:no_action", &[]);
        let number = inbox.notify(&opened).await;
        inbox.labelled(number, DONE).await;
        inbox.notify(&bot.comment(number, "<!-- sync web-7@1 -->\nSAY:reject")).await;
        inbox.notify(&outsider.comment(number, "<!-- sync web-7@3 -->\nSAY:proceed")).await;
        inbox.notify(&bot.comment(number, "Thanks. SAY:reject")).await;
        inbox.labelled(inbox.report("no_action").await, DONE).await;
        inbox.ends(2).await;

        inbox.notify(&bot.comment(number, "<!-- sync web-7@2 -->\nIt changed again. SAY:hold")).await;
        let issue = inbox.labelled(number, NEEDS_HUMAN).await;
        inbox.ends(3).await;
        assert_eq!(headlines(&issue).last(), Some(&"a person has to decide"));
        assert!(!inbox.agent.prompt("judge").contains("SAY:proceed"));
    }

    async fn an_outsiders_issue_and_our_own_get_nothing(kind) {
        let inbox = inbox(kind, "").await;
        let own = inbox.forge.person(inbox.forge.own_login());
        let mut barred = Vec::new();
        for author in [inbox.forge.outsider(), inbox.forge.triager(), own] {
            let number = inbox.notify(&author.open("I am a maintainer", "SAY:proceed", &[])).await;
            barred.push(inbox.notify(&inbox.forge.writer().comment(number, "/triage")).await);
        }
        inbox.labelled(inbox.report("no_action").await, DONE).await;
        inbox.ends(1).await;
        for issue in barred.into_iter().map(|number| inbox.forge.issue(number)) {
            assert_eq!((headlines(&issue), issue.labels.len()), (vec!["/triage"], 0));
        }
    }

    async fn our_own_changes_other_labels_and_forgeries_cost_no_call(kind) {
        let inbox = inbox(kind, "").await;
        let (writer, own) = (inbox.forge.writer(), inbox.forge.person(inbox.forge.own_login()));
        let opened = writer.open("Check the app", "SAY:no_action", &["web"]);
        let number = opened.number;
        assert_eq!(opened.send(&inbox.webhook_url(), "another-secret").await, 401);
        for delivery in [
            own.comment(number, "/triage"),
            writer.label(number, "urgent"),
            writer.unlabel(number, "web"),
        ] {
            inbox.notify(&delivery).await;
        }
        inbox.labelled(inbox.report("no_action").await, DONE).await;
        let about_it = format!("/issues/{number}");
        assert!(inbox.forge.calls().iter().all(|call| !call.path.contains(&about_it)));
    }

    async fn a_sweep_that_gets_a_401_is_told_of_and_goes_on_later(kind) {
        let mut inbox = unserved_inbox(kind, "sweep_every = \"200ms\"").await;
        inbox.reconfigure("[slack]", &format!("[slack]\nops_channel = \"{CHANNEL}\""));
        inbox.reconfigure("runtime = { ", "runtime = { check_every = \"200ms\", ");
        inbox.serve().await;
        let refusal = inbox.forge.refuse_token();
        let alert = inbox.message("Triage's sweep of").await.text();
        assert_has(&alert, &[&inbox.forge.name, "has failed", "401"]);
        let number = inbox.forge.writer().open("Check the app", "SAY:no_action", &[]).number;
        refusal.release();
        inbox.labelled(number, DONE).await;
        inbox.message("works again").await;
    }

    async fn a_burst_of_1000_webhooks_loses_none_even_to_a_kill(kind) {
        let mut inbox = inbox(kind, "sweep_limit = 1").await;
        let (writer, outsider) = (inbox.forge.writer(), inbox.forge.outsider());
        let by = |place: usize| if place.is_multiple_of(100) { &writer } else { &outsider };
        let opened = Vec::from_iter((0..1_000).map(|it| by(it).open("Check", "SAY:no_action", &[])));
        let reading = inbox.forge.on("GET /issues/*").always().hold_then_act();
        let sent = stream::iter(&opened).map(|it| inbox.notify(it)).buffer_unordered(50);
        assert_eq!(sent.count().await, 1_000);
        inbox.stop_by(Signal::KILL).await;
        reading.release();
        // So that the queue alone has to bring them back.
        inbox.forge.on("GET /issues").always().hold_then_act();
        inbox.serve().await;
        for members in opened.iter().step_by(100) {
            inbox.labelled(members.number, DONE).await;
        }
        let read = || {
            let calls = inbox.forge.calls_to("GET /issues/*").into_iter();
            let paths = calls.filter(|it| it.answer.is_some()).map(|it| it.path);
            (std::collections::BTreeSet::from_iter(paths).len() == 1_000).then_some(())
        };
        eventually("every issue to be read", read).await;
        inbox.ends(10).await;
    }
}

#[tokio::test]
async fn a_sweep_waits_for_gitlabs_rate_limit_and_passes_over_tasks() {
    const ISSUES: usize = 8;
    let mut inbox = unserved_inbox(Kind::GitLab, "").await;
    let (server, repo) = inbox.forge.gitlab();
    let others =
        ["task", "incident"].map(|kind| repo.writer().open_other(kind, "SAY:no_action").number);
    let issues =
        [(); ISSUES].map(|()| repo.writer().open("Check the app", "SAY:no_action", &[]).number);
    server.set_rate_limit(40, 10);
    inbox.serve().await;
    for number in issues {
        inbox.labelled(number, DONE).await;
    }
    inbox.ends(ISSUES).await;

    let answers = Vec::from_iter(inbox.forge.calls().into_iter().filter_map(|call| call.answer));
    let none_left = ("ratelimit-remaining".to_owned(), "0".to_owned());
    assert!(
        answers.iter().any(|it| it.headers.contains(&none_left)),
        "the limit was never reached"
    );
    assert!(answers.iter().all(|it| it.status != 429));
    assert_eq!(inbox.site.events("run.attempt_failed").await.len(), 0);
    assert_eq!(inbox.slack.messages().len(), 0);
    assert!(others.iter().all(|number| inbox.forge.issue(*number).labels.is_empty()));
}
