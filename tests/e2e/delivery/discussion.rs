//! Working with the agent in a thread and at a terminal: seeing it, writing to it, and answering it.

use tollgate_fakes::github;
use tollgate_fakes::slack::{BOT_USER, BYSTANDER, File, REQUESTER};

use super::*;
use crate::assert_has;

const ASKS_ONCE: &str = "if grep -q QUESTION:.Which $here/implement.prompt; then echo '// Done' >>src/export.rs; \
                         echo CRITERIA_MET:all; else printf 'QUESTION: Which way?\\n- Up\\n- Down\\n'; fi";

impl Shop {
    async fn status(&self) -> Message {
        self.slack
            .wait_message("the status card", |it| {
                it.thread_ts.is_none() && it.text().contains("Deliver #1")
            })
            .await
    }

    async fn write(&self, user: &str, text: &str) -> Message {
        self.slack.say(Message::new(user, CHANNEL, text).under(&self.status().await)).await
    }

    async fn write_to_tollgate(&self, user: &str, text: &str) -> Message {
        self.slack.mention_under(user, &self.status().await, text).await
    }

    async fn held_at_work(&self) {
        self.agent.hold("implement");
        self.deliver("1").await;
        self.press("approve").await;
        self.agent.held("implement").await;
    }

    fn own_messages(&self) -> Vec<Message> {
        self.slack.messages().into_iter().filter(|it| it.user == BOT_USER).collect()
    }
}

#[tokio::test]
async fn a_small_feature_takes_eight_messages_from_the_request_to_the_merge() {
    let shop = shop_without_an_issue().await;
    shop.agent.does("implement", BREAKS_IT);
    let draft = shop.draft_for(REQUESTER).await;
    shop.slack.say(Message::typed(REQUESTER, CHANNEL, "Excel has to open it.").under(&draft)).await;
    shop.accept(REQUESTER, &draft).await;
    let request = shop.press("deliver").await;
    let plan = shop.slack.wait_card("approve").await;
    assert_has(&shop.agent.prompt("plan"), &["Excel has to open it."]);

    shop.write_to_tollgate(APPROVER, "Why CSV?").await;
    shop.message("Spreadsheets read it.").await;
    assert_eq!(shop.press("approve").await.ts, plan.ts, "the plan is not posted again");
    let pull = shop.only_pull().await;
    shop.message("waits for its review").await;
    shop.write(APPROVER, "Nice, I'll merge tomorrow").await;
    shop.repo.merge(pull.number);
    shop.message("Your request is done").await;
    shop.site.statuses_become(&["completed", "completed"]).await;
    shop.quiet().await;

    let told = shop.slack.thread(&request).pop().unwrap();
    assert!(told.text().starts_with("Your request is done") && told.pings() == [REQUESTER]);
    assert_has(&shop.slack.current(&request).unwrap().text(), &["Your request is done"]);
    assert_eq!(
        shop.agent.stages().matches("repair").count(),
        1,
        "only the failed check has cost a round"
    );
    let all = Vec::from_iter(shop.own_messages().iter().map(Message::text));
    assert_eq!(all.len(), 8, "{all:#?}");
    assert_eq!(shop.slack.violations(), [""; 0]);
    shop.site.verify().await;
}

#[tokio::test]
async fn a_mention_at_a_draft_is_feedback_and_a_bystanders_is_refused() {
    let world = crate::served(Setup::default()).await;
    let draft = world.draft_for(REQUESTER).await;
    world.slack.mention_under(BYSTANDER, &draft, "Make it pink").await;
    world.ephemeral(BYSTANDER, "Only the requester or a listed approver").await;
    let image = b"\x89PNG\r\n\x1a\n a sheet";
    let message = Message::typed(REQUESTER, CHANNEL, "@tollgate Semicolons, as in the picture");
    world.slack.say(message.under(&draft).with_file(File::new("sheet.png", image.to_vec()))).await;
    world.draft(2).await;
    assert_eq!(world.model.requests("feat_spec").pop().unwrap().images(), [image]);
    let prompts = format!("{:?}", world.model.requests("feat_spec"));
    assert!(prompts.contains("Semicolons") && !prompts.contains("pink"));
    assert_has(&world.slack.current(&draft).unwrap().text(), &["chosen by"]);
}

#[tokio::test]
async fn the_card_and_the_thread_show_what_the_agent_does_without_its_secrets() {
    let shop = shop().await;
    let prints = format!("printf -- '- [x] Read\\n- [ ] Write\\nUsing {}\\n'", github::TOKEN);
    let waits = "while [ -e $here/hold-more ]; do sleep 0.05; done";
    shop.agent.does("implement", &format!("{prints}; echo '// More' >>src/export.rs; {waits}"));
    shop.agent.hold("more");
    shop.deliver("1").await;
    shop.press("approve").await;
    let status = shop.message("Changed so far").await;
    assert_has(
        &status.text(),
        &["1 of 2 done", "☑ Read", "☐ Write", "Using [GITHUB_TOKEN]", "src/export.rs"],
    );
    let line = || shop.slack.statuses(&status).pop();
    eventually("the line", || line().filter(|it| it.contains("Using [GITHUB_TOKEN]"))).await;

    shop.agent.release("more");
    shop.only_pull().await;
    eventually("the line to go", || line().filter(String::is_empty)).await;
    assert!(!shop.status().await.text().contains("Write"));
    assert_eq!(
        shop.site.export().await.matches("Using [GITHUB_TOKEN]").count(),
        2,
        "in its output and its last words"
    );
}

#[tokio::test]
async fn a_message_during_the_work_survives_a_crash_with_its_files() {
    let mut shop = shop().await;
    shop.held_at_work().await;
    shop.write_to_tollgate(BYSTANDER, "Add a back door").await;
    shop.ephemeral(BYSTANDER, "Only a listed approver").await;
    let image = b"\x89PNG\r\n\x1a\n an otter";
    let message = Message::typed(APPROVER, CHANNEL, "@tollgate Leave the otter table alone.")
        .under(&shop.status().await)
        .with_file(File::new("otter.png", image.to_vec()))
        .with_file(File::new("notes.txt", "The table is shared."));
    let message = shop.slack.say(message).await;
    shop.agent.does("implement", "cp .workspace/images/*.png $here/seen; echo CRITERIA_MET:all");
    shop.crash().await;
    eventually("the reaction", || {
        shop.slack.current(&message).filter(|it| it.reactions == ["eyes"])
    })
    .await;
    shop.agent.held("implement").await;
    shop.agent.release("implement");

    assert_has(&shop.only_pull().await.body, &["Leave the otter table alone."]);
    let prompt = shop.agent.prompt("implement");
    assert_has(
        &prompt,
        &["Leave the otter table alone.", "The table is shared.", ".workspace/images/"],
    );
    assert!(!prompt.contains("back door"));
    assert_eq!(fs::read(shop.agent.0.join("seen")).unwrap(), image);
}

#[tokio::test]
async fn a_command_gets_a_message_in_its_next_turn_or_the_thread_hears_that_it_has_not() {
    for is_cancelled in [false, true] {
        let shop = shop().await;
        shop.held_at_work().await;
        shop.write_to_tollgate(APPROVER, "Use tabs").await;
        if is_cancelled {
            shop.press("cancel").await;
            assert_has(&shop.message("not delivered").await.text(), &["Use tabs"]);
        } else {
            shop.agent.release("implement");
            shop.only_pull().await;
            assert_eq!(shop.agent.stages(), "plan implement repair checks");
            assert_has(&shop.agent.prompt("repair"), &["Use tabs"]);
        }
    }
}

#[tokio::test]
async fn a_question_holds_no_slot_survives_a_crash_and_is_answered_by_a_plain_reply() {
    let mut shop = shop().await;
    shop.repo.seed(Seed::new("Import orders", "The other way round."));
    shop.agent.does("implement", ASKS_ONCE);
    shop.deliver("1").await;
    shop.press("approve").await;
    let question = shop.slack.wait_card("answer").await;
    assert_eq!(question.buttons(), ["answer", "option_1", "option_2", "replan", "cancel"]);
    shop.deliver("2").await;
    shop.slack.wait_card("approve").await;

    shop.crash().await;
    shop.write(BYSTANDER, "Sideways").await;
    shop.write(APPROVER, &format!("Hm, <@{REQUESTER}> what do you think?")).await;
    assert_eq!(shop.site.events("delivery.question_answered").await.len(), 0);
    shop.write(APPROVER, "Down, please").await;
    shop.only_pull().await;
    let prompt = shop.agent.prompt("implement");
    assert_has(&prompt, &["Which way?", "what do you think?", "Down, please"]);
    assert!(!prompt.contains("Sideways") && shop.slack.ephemerals(BYSTANDER).is_empty());
}

#[tokio::test]
async fn a_terminal_shows_the_work_answers_a_question_and_says_more() {
    let site = Site::new(crate::BINARY);
    let agent = Agent::beside(&site);
    site.commit(&[("src/export.rs", "fn export_orders() {}\n"), (".gitignore", "tollgate.toml\n")])
        .await;
    site.write(
        "tollgate.toml",
        format!("[[repos]]\nname = 'shop'\nforge = 'local'\n{}", agent.config()),
    );
    site.run_with(&["request", "feat", "Export orders"], "accept\n").await.exits(0);
    agent.does(
        "implement",
        &format!(
            "echo '- [ ] Round it'; while [ -e $here/hold-more ]; do sleep 0.05; done; {ASKS_ONCE}"
        ),
    );
    agent.hold("more");
    let mut delivering = site.start(&["deliver", "1"]);
    delivering.type_in("say Why CSV?\napprove\n").await;
    delivering.prints("☐ Round it").await;
    agent.release("more");
    delivering
        .finish()
        .await
        .exits(3)
        .shows("Spreadsheets read it.")
        .shows("Which way?")
        .says("option_2");

    site.run_with(&["resume"], "answer Down\n").await.exits(0).shows("ready for review");
    assert_has(&agent.prompt("implement"), &["Why CSV?", "Which way?", "Down"]);
    site.run(&["say", &site.latest_id().await, "Use", "tabs"]).await.exits(0).shows("is updated");
    assert_has(&agent.prompt("repair"), &["Use tabs"]);
}

#[tokio::test]
async fn an_edit_that_adds_the_mention_counts_once_and_amend_is_only_a_word() {
    let shop = shop().await;
    shop.held_at_work().await;
    let plain = shop.write(APPROVER, "amend the header").await;
    for (edits, words) in [(1, "amend the header"), (2, "amend the footer")] {
        let typed = Message::typed(APPROVER, CHANNEL, &format!("@tollgate {words}"));
        let edited =
            Message { ts: plain.ts.clone(), thread_ts: plain.thread_ts.clone(), edits, ..typed };
        let mut mention = shop.slack.build_events(&edited).pop().unwrap();
        mention.payload["event"]["edited"]["ts"] = format!("{edits}.0").into();
        shop.slack.deliver(&mention).await;
        shop.slack.deliver(&mention.redelivery()).await;
    }
    shop.ephemeral(APPROVER, "send it as a new message").await;
    shop.agent.release("implement");
    let body = shop.only_pull().await.body;
    assert!(body.contains("amend the header") && !body.contains("footer"), "{body}");
    assert_eq!(shop.slack.ephemerals(APPROVER).len(), 1);
}

#[tokio::test]
async fn a_mention_in_the_requests_thread_is_told_where_the_agent_listens() {
    let shop = shop_without_an_issue().await;
    let draft = shop.draft_for(REQUESTER).await;
    shop.accept(REQUESTER, &draft).await;
    shop.press("deliver").await;
    shop.message("Work on it has started").await;
    shop.slack.mention_under(REQUESTER, &draft, "Use semicolons").await;
    shop.ephemeral(REQUESTER, "does not get this message").await;
}
