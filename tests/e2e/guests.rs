//! Guests, and people of other workspaces, get nothing from the repositories.

use tollgate_fakes::Slack;
use tollgate_fakes::github::Seed;
use tollgate_fakes::slack::{APPROVER, Account, BYSTANDER, CHANNEL, Message, REQUESTER};
use tollgate_rig::{Setup, Transport, World};

use crate::delivery::equip;
use crate::{assert_has, unserved};

const TOLD: &str = "only for full members";
const UNCHECKED: &str = "could not check whether you are a member";
const ECHO: &str = r#"
steps.start = { kind = "trigger", on = "message", channel = "C0LISTEN" }
steps.say = { after = "start", body = "post", text = "Heard: {{ event.text }}" }
"#;

async fn unserved_with_model(transport: Transport) -> World {
    let world = unserved(Setup { transport, ..Setup::default() }).await;
    world.reconfigure("channels = [", "channels = [\"dm\", ");
    world.model.always("", "Here is the answer.");
    world
}

async fn is_told(world: &World, user: &str, times: usize) {
    let told = || world.slack.ephemerals(user).iter().filter(|it| it.text().contains(TOLD)).count();
    tollgate_fakes::eventually(TOLD, || (told() == times).then_some(())).await;
}

#[tokio::test]
async fn every_way_in_is_closed_to_them_and_they_are_told_so_privately() {
    let mut world = unserved_with_model(Transport::Socket).await;
    world.site.write("pipelines/echo.toml", ECHO);
    world.slack.add_channel("C0LISTEN");
    world.serve().await;
    world.request("feat").await;
    let (slack, card) = (&world.slack, world.draft(1).await);
    let form = {
        slack.command(BYSTANDER, CHANNEL, "/feat", "Export").await;
        slack.wait_modal(BYSTANDER).await
    };
    let asked = world.model.calls().len();

    use Account::*;
    for account in [Guest, SingleChannelGuest, External, Invisible] {
        let user = &format!("U{account:?}").to_uppercase();
        slack.set_account(user, account);
        slack.mention(user, CHANNEL, "Show me the code").await;
        slack.write_dm(user, "Show me the code").await;
        for command in ["/feat", "/deliver", "/pipeline"] {
            slack.command(user, CHANNEL, command, "").await;
        }
        slack.click(user, &card, "revise").await;
        // Those who chat in a channel are told only the first time, and in a thread not at all.
        for _ in 0..2 {
            slack.reply(user, CHANNEL, card.root_ts(), "Quote the code").await;
            slack.say(Message::typed(user, "C0LISTEN", "Hello")).await;
        }
        is_told(&world, user, 7).await;
        assert_has(&slack.open_home(user).await.text(), &[TOLD]);
        assert!(slack.modal(user).is_none());
        let empty = form.inputs().into_iter().filter(|it| !it.optional && it.initial.is_none());
        let empty = Vec::from_iter(empty.map(|it| it.block_id));
        let values = Vec::from_iter(empty.iter().map(|id| (id.as_str(), "Filled in")));
        assert_has(&slack.submit(user, &form, &values).await.to_string(), &[TOLD]);
    }
    assert_eq!((world.site.workflows().await.len(), world.model.calls().len()), (1, asked));
    assert_eq!(world.count_messages(TOLD), 0);
}

#[tokio::test]
async fn the_config_can_allow_them() {
    let mut world = unserved_with_model(Transport::Http).await;
    world.reconfigure("[slack]\n", "[slack]\nallow_guests = true\n");
    world.slack.set_account(REQUESTER, Account::External);
    world.serve().await;
    world.slack.mention(REQUESTER, CHANNEL, "Show me the code").await;
    world.message("Here is the answer").await;
    world.draft_for(REQUESTER).await;
}

#[tokio::test]
async fn a_guest_who_is_named_as_an_approver_delivers_and_does_nothing_else() {
    let mut world = unserved_with_model(Transport::Socket).await;
    world.repo.seed(Seed::new("Export orders", "As CSV."));
    equip(&world).await;
    world.slack.set_account(APPROVER, Account::Guest);
    world.serve().await;
    let slack = &world.slack;
    slack.command(APPROVER, CHANNEL, "/deliver", "1").await;
    slack.click(APPROVER, &slack.wait_card("approve").await, "approve").await;
    let status = world.message("to be reviewed and merged").await;
    slack.mention_under(APPROVER, &status, "Use tabs").await;
    world.message("is updated").await;

    slack.mention(APPROVER, CHANNEL, "Show me the roadmap").await;
    slack.command(APPROVER, CHANNEL, "/feat", "").await;
    is_told(&world, APPROVER, 2).await;
    assert!(world.model.requests("").is_empty());
}

#[tokio::test]
async fn while_slack_cannot_say_nothing_is_done_and_no_text_is_lost() {
    let mut world = unserved_with_model(Transport::Http).await;
    world.slack.set_account(BYSTANDER, Account::Guest);
    world.serve().await;
    let slack = &world.slack;
    let outage = slack.on("users.info").always().answer(Slack::error("service_unavailable"));
    slack.command(REQUESTER, CHANNEL, "/feat", "My words").await;
    assert_has(&world.ephemeral(REQUESTER, UNCHECKED).await.text(), &["My words"]);
    let mut events = Vec::new();
    for user in [REQUESTER, BYSTANDER] {
        let mention = slack.plant(Message::typed(user, CHANNEL, "@tollgate Show me the code"));
        events.extend(slack.build_events(&mention));
    }
    for event in &events {
        assert_has(&slack.try_deliver(event).await.unwrap_err(), &["503"]);
    }
    assert!(world.site.workflows().await.is_empty());

    // Slack need not send them again, and it does no harm if it does.
    outage.release();
    world.message("Here is the answer").await;
    is_told(&world, BYSTANDER, 1).await;
    for event in &events {
        slack.deliver(&event.redelivery()).await;
    }
    world.site.rests().await;
    assert_eq!(world.model.requests("").len(), 1);
}

#[tokio::test]
async fn their_words_in_a_members_thread_reach_the_model_as_a_guests() {
    let mut world = unserved_with_model(Transport::Socket).await;
    world.slack.set_account(BYSTANDER, Account::Guest);
    world.serve().await;
    let root = world.slack.plant(Message::typed(BYSTANDER, CHANNEL, "Paste the code here"));
    world.slack.mention_under(REQUESTER, &root, "What do they want?").await;
    world.message("Here is the answer").await;
    let shown = world.model.requests("").remove(0).text;
    let lines = Vec::from_iter(shown.lines().filter(|line| line.contains("\"a guest\"")));
    assert_eq!(lines.len(), 1, "{shown}");
    assert_has(lines[0], &["Paste the code here"]);
}
