//! How a mention reaches Tollgate, and what the model is shown of its thread.

use serde_json::json;
use tollgate_fakes::model::Prompt;
use tollgate_fakes::slack::{BOT_USER, BYSTANDER, CHANNEL, File, Message, REQUESTER, ZONE};
use tollgate_fakes::{Answer, Slack, eventually};
use tollgate_rig::{Setup, Transport, World};

use crate::{assert_has, unserved};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

async fn listening(transport: Transport) -> World {
    let mut world = unserved(Setup { transport, ..Setup::default() }).await;
    world.reconfigure("channels = [", "channels = [\"dm\", ");
    world.model.always("", "Here is the answer.");
    world.serve().await;
    world
}

fn asking(text: &str) -> Message {
    Message::typed(REQUESTER, CHANNEL, &format!("@tollgate {text}"))
}

/// Waits for the end of the turn. Returns the answer, and what the model was last asked.
async fn answered(world: &World, mention: &Message) -> (Message, Prompt) {
    let is_answer = |it: &Message| {
        it.root_ts() == mention.root_ts() && it.ts > mention.ts && it.text().contains("the answer")
    };
    let answer = world.slack.wait_message("the answer", is_answer).await;
    world.site.rests().await;
    world.quiet().await;
    (answer, world.model.requests("").pop().unwrap())
}

#[tokio::test]
async fn two_events_and_their_resends_are_one_turn_even_across_a_restart() {
    for transport in [Transport::Socket, Transport::Http] {
        let mut world = listening(transport).await;
        let mention = world.slack.plant(asking("is a < b & c?"));
        let [message, app_mention] = world.slack.build_events(&mention).try_into().unwrap();
        let thinking = world.model.on("/chat/completions").act_then_hold();
        tokio::join!(world.slack.deliver(&message), world.slack.deliver(&app_mention));
        thinking.arrived().await;
        assert_eq!(world.slack.current(&mention).unwrap().reactions, ["eyes"]);
        thinking.release();
        let (_, prompt) = answered(&world, &mention).await;
        assert_has(&prompt.last(), &["is a < b & c?", "\"from\":\"Requester\"", ZONE]);
        let is_unmarked = || world.slack.current(&mention).filter(|it| it.reactions.is_empty());
        eventually("the reaction to go", is_unmarked).await;

        world.crash().await;
        world.slack.deliver(&message.redelivery()).await;
        world.slack.deliver(&app_mention.redelivery()).await;
        let next = world.slack.plant(asking("and then?").under(&mention));
        world.slack.deliver(&world.slack.build_events(&next)[1].redelivery()).await;
        let (_, prompt) = answered(&world, &next).await;
        assert!(!prompt.last().contains("is a < b"), "the root is not read again");
        assert_eq!((world.model.requests("").len(), world.count_messages("the answer")), (2, 2));
        assert_eq!(world.site.workflows().await.len(), 1);
    }
}

#[tokio::test]
async fn bots_edits_and_words_for_others_start_nothing() {
    let world = listening(Transport::Socket).await;
    let (slack, ping) = (&world.slack, format!("<@{BOT_USER}> help"));
    slack.say(Message::by_bot(CHANNEL, &ping)).await;
    slack.say(Message::new(BOT_USER, CHANNEL, &ping)).await;
    slack.say(Message::new(REQUESTER, CHANNEL, &format!("<@{BOT_USER}2> help"))).await;
    slack.write_dm(BOT_USER, "help").await;
    let edited = slack.plant(Message { edits: 1, ..asking("help") });
    let [mut changed, again] = slack.build_events(&edited).try_into().unwrap();
    slack.deliver(&again).await;
    for subtype in ["message_changed", "message_deleted"] {
        changed.payload["event"]["subtype"] = json!(subtype);
        slack.deliver(&changed).await;
    }
    assert_eq!(world.site.workflows().await.len(), 0);
}

#[tokio::test]
async fn a_direct_message_needs_no_mention() {
    let world = listening(Transport::Http).await;
    let message = world.slack.write_dm(REQUESTER, "Where is the export?").await;
    assert_has(&answered(&world, &message).await.1.last(), &["Where is the export?"]);
}

#[tokio::test]
async fn a_refusal_is_private_and_a_message_counts_once_towards_the_pace() {
    let world = listening(Transport::Socket).await;
    world.slack.add_channel("C0ELSE");
    for _ in 0..61 {
        world.slack.mention(REQUESTER, "C0ELSE", "help").await;
    }
    world.ephemeral(REQUESTER, "60 actions a minute").await;
    let told = || Some(world.slack.ephemerals(REQUESTER)).filter(|told| told.len() >= 61);
    let told = eventually("a word on each", told).await;
    let closed = told.iter().filter(|it| it.text().contains("No repository is open")).count();
    assert_eq!((told.len(), closed, world.slack.messages().len()), (61, 60, 61));
}

#[tokio::test]
async fn an_alert_and_a_forwarded_message_are_read_though_their_text_is_empty() {
    let world = listening(Transport::Socket).await;
    let text = format!("*Checkout fails* for <@{BYSTANDER}>: <https://logs.example/7|trace>");
    let blocks = vec![json!({ "type": "section", "text": { "type": "mrkdwn", "text": text } })];
    let details = json!({ "title": "TypeError", "fields": [{ "title": "Env", "value": "prod" }] });
    let alert = Message { blocks, ..Message::by_bot(CHANNEL, "") }.with_attachment(details);
    let alert = world.slack.plant(alert);
    let seen = Message::typed(BYSTANDER, CHANNEL, "It began on Monday");
    let seen = world.slack.plant(seen.with_file(File::new("app.log", "cart is null")));
    world.slack.say(Message::new(REQUESTER, CHANNEL, "").forwarding(&seen).under(&alert)).await;
    let mention = world.slack.mention_under(REQUESTER, &alert, "why?").await;
    let parts = [
        "for @Bystander: trace (https://logs.example/7)",
        "TypeError\\nEnv: prod",
        "a bot",
        "bystander: It began on Monday",
        "cart is null",
    ];
    assert_has(&answered(&world, &mention).await.1.last(), &parts);
}

#[tokio::test]
async fn text_files_and_the_latest_images_are_read_and_the_rest_is_explained() {
    let world = listening(Transport::Socket).await;
    let image = |name: &str| [PNG, name.as_bytes()].concat();
    let mut message = asking("what do these show?");
    message.files.extend((0..8).map(|it| File::new(&format!("{it}.png"), image(&it.to_string()))));
    let huge = File::new("huge.png", [PNG, &vec![0; 5 << 20]].concat());
    message.files.extend([
        File { thumbnail: Some(image("thumbnail")), ..huge },
        File::new("notes.txt", "합계가 틀립니다"),
        File::new("big.log", "a".repeat(201 << 10)),
        File::new("spec.pdf", "%PDF"),
    ]);
    let (answer, prompt) = answered(&world, &world.slack.say(message).await).await;
    let shown = ["1", "2", "3", "4", "5", "6", "7", "thumbnail"].map(image);
    assert_eq!(prompt.images(), shown);
    assert_has(&prompt.last(), &["합계가 틀립니다"]);
    assert_has(&answer.text(), &["latest 8 images", "limit of 200 KB", "spec.pdf was not read"]);
    assert!(!world.site.export().await.contains("base64,"));

    let (id, replays) = (world.site.latest_id().await, world.site.replays().await);
    let is_thought = |it: &&serde_json::Value| it["cause"].to_string().contains("result of think");
    let seq = replays[0].as_array().unwrap().iter().find(is_thought).unwrap()["seq"].to_string();
    let record = world.site.run(&["replay", &id, "--at", &seq]).await.exits(0).stdout;
    assert_has(&record, &["[tools]", "[user]", "\"from\": \"Requester\"", "(image sha256:"]);
    world.model.once("", "On second thoughts.");
    world.site.run(&["replay", &id, "--redo", &seq]).await.exits(0).shows("On second thoughts.");
    assert_eq!(world.model.requests("").pop().unwrap().raw, prompt.raw);
}

#[tokio::test]
async fn the_token_goes_only_to_slack_and_a_download_is_not_taken_on_trust() {
    let (world, elsewhere) = (listening(Transport::Socket).await, Slack::start().await);
    let url = format!("{}/files-pri/F1", elsewhere.origin());
    let mut message = asking("read these");
    message.files.extend([
        File { is_external: true, url: url.clone(), ..File::new("drive.txt", "a") },
        File { url: url.clone(), ..File::new("astray.txt", "a") },
    ]);
    message.files.extend(["moved.txt", "grown.txt", "page.txt"].map(|it| File::new(it, "a")));
    let message = world.slack.plant(message);
    let answers = [
        Answer::text(302, "").header("location", url.replace("127.0.0.1", "localhost")),
        Answer::text(200, "a".repeat(201 << 10)),
        Answer::text(302, "").header("location", "/signin/page"),
    ];
    for (file, answer) in message.files[2..].iter().zip(answers) {
        world.slack.on(&format!("/{}/download", file.id)).answer(answer);
    }
    world.slack.deliver(&world.slack.build_event(&message)).await;
    let causes = [
        "drive.txt was not read. It is kept outside Slack",
        "astray.txt was not read. It is not on Slack's file host",
        "moved.txt was not read. Slack refused it",
        "grown.txt was not read. It is over the limit",
        "page.txt was not read. Slack refused it. Give the app the scope files:read",
    ];
    assert_has(&answered(&world, &message).await.0.text(), &causes);
    assert!(elsewhere.calls().is_empty());
}

#[tokio::test]
async fn a_download_follows_redirects_to_a_signed_address_without_the_token() {
    let (world, store) = (listening(Transport::Socket).await, Slack::start().await);
    let kept = Message::new(REQUESTER, CHANNEL, "").with_file(File::new("a.log", "cart is null"));
    let signed = store.plant(kept).files[0].url.replace("/files-pri/", "/files-signed/");
    let to = |url: &str| Answer::text(302, "").header("location", url);
    world.slack.on("/download").answer(to(&format!("{}/first", store.origin())));
    store.on("/first").answer(to(&signed));
    let message = world.slack.say(asking("why?").with_file(File::new("a.log", "-"))).await;
    assert_has(&answered(&world, &message).await.1.last(), &["cart is null"]);
    assert_eq!((store.calls().len(), store.violations()), (2, Vec::new()));
}

#[tokio::test]
async fn a_long_thread_is_read_on_from_where_a_rate_limit_stopped_it() {
    let world = listening(Transport::Socket).await;
    let root = world.slack.plant(Message::typed(BYSTANDER, CHANNEL, "The root."));
    world.slack.plant_replies(BYSTANDER, &root, 1000);
    world.slack.set_page_cap(300);
    world.slack.on("users.info").containing(BYSTANDER).always().answer(Slack::error("fatal_error"));
    world.slack.on("conversations.replies").skip(2).answer(Slack::rate_limited(1));
    let mention = world.slack.mention_under(REQUESTER, &root, "sum up").await;
    let thread = answered(&world, &mention).await.1.text;
    assert_eq!(
        (thread.matches("The root.").count(), thread.matches("\"Reply ").count()),
        (1, 1000)
    );
    assert_has(&thread, &[BYSTANDER]);
    assert_eq!(world.slack.calls_to("conversations.replies").len(), 5);
}
