//! What the models are sent, and what people are told of what could not be read.

use tollgate_fakes::figma;
use tollgate_fakes::slack::{BYSTANDER, File};

use super::*;

#[tokio::test]
async fn turn_20_adds_only_what_is_new_and_a_changed_prompt_starts_afresh() {
    let mut room = unserved_room("[assistant]\ninstructions = \"team.md\"").await;
    room.site.write("team.md", "Be brief.");
    room.model.always("", "Noted.");
    room.serve().await;
    for turn in 1..=20 {
        if turn == 20 {
            room.site.rests().await;
            room.crash().await;
        }
        room.write(&format!("Aside {turn}."));
        let asker = [REQUESTER, APPROVER, BYSTANDER][turn % 3];
        room.after(&room.mention(asker, &format!("Question {turn}?")).await, "Noted.").await;
    }
    let [.., before, last] = &room.model.requests("")[..] else { panic!() };
    let added =
        last.raw.strip_prefix(before.raw.trim_end_matches([']', '}'])).expect("the same prefix");
    assert_has(added, &["Aside 20.", "Question 20?"]);
    assert!(!added.contains(" 19") && added.matches("Noted.").count() == 1, "{added}");

    room.site.rests().await;
    room.site.write("team.md", "Be thorough.");
    room.crash().await;
    room.ask("Question 21?", "Noted.").await;
    let afresh = room.model.requests("").pop().unwrap();
    assert_eq!(afresh.messages().len(), 2);
    assert_has(
        &afresh.text,
        &["Be thorough.", "Indent with tabs.", "Aside 1.", "Noted.", "Question 21?"],
    );
}

#[tokio::test]
async fn an_explorer_searches_the_channels_repositories_and_no_other() {
    let others = r#"
        [[repos]]
        name = "acme/api"
        clone_url = "../api.git"
        channels = ["*"]
        [[repos]]
        name = "acme/payroll"
        clone_url = "../payroll.git"
        channels = ["C0OTHER"]
        [assistant]
        explorer_model = "cheap"
    "#;
    let mut room = unserved_room(others).await;
    for (name, text) in
        [("api", "// export_orders is served here\n"), ("payroll", "export_orders SALARIES\n")]
    {
        room.site.commit(&[("own.rs", text)]).await;
        room.site.git(&["clone", "-q", "--bare", ".", &format!("../{name}.git")]).await;
    }
    room.model.set_models(&["gpt-5-mini", "cheap"]);
    room.serve().await;
    let stolen = json!({"repo": "acme/payroll", "path": "own.rs", "first_line": 1});
    room.model.respond(move |prompt: &Prompt| {
        match (&*prompt.model, prompt.results().is_empty()) {
            ("cheap", true) => Reply::calls([
                ("search_code", json!({"pattern": "export_orders"})),
                ("read_file", stolen.clone()),
            ]),
            ("cheap", false) => "It is in `acme/api:own.rs:1`.".into(),
            (_, true) => Reply::calls([
                ("explore", json!({"question": "Where?"})),
                ("read_file", stolen.clone()),
            ]),
            (_, false) => {
                "See `acme/api:own.rs:1`, `acme/shop:src/export.rs:1` and `acme/shop:nowhere.rs:7`."
                    .into()
            }
        }
    });
    let answer = json!(room.ask("where are orders exported?", "See").await.blocks).to_string();
    assert_has(&answer, &["/acme/api/blob/", "/own.rs#L1", "/src/export.rs#L1"]);
    assert!(!answer.contains("nowhere.rs#L"));
    let [_, _, explorer, main] = &room.model.requests("")[..] else { panic!() };
    assert_has(
        &explorer.text,
        &["is served here", "acme/shop:src/export.rs:1", "acme/payroll is not open"],
    );
    assert!(!main.text.contains("is served here") && !main.has_tool("search_code"));
    assert!(!explorer.raw.contains("SALARIES") && !main.raw.contains("SALARIES"));
    room.ask("changelog acme/payroll", "not open to this channel").await;
}

#[tokio::test]
async fn a_thread_of_1000_messages_is_summed_up_until_it_fits() {
    let room = room("[assistant]\ncontext_tokens = 12000").await;
    room.slack.plant_replies(REQUESTER, &room.root, 1_000);
    room.model.respond(|prompt: &Prompt| {
        if prompt.has_tool("explore") { "In short." } else { "A summary." }.into()
    });
    room.ask("what was decided?", "In short.").await;
    let requests = room.model.requests("");
    assert!(requests.iter().all(|it| it.raw.len() < 12_000 * 4));
    assert!(
        (1..=1_000).all(|n| requests.iter().any(|it| it.text.contains(&format!("Reply {n}."))))
    );
    assert_has(&requests.last().unwrap().text, &["A summary.", "Reply 1000.", "what was decided?"]);
}

#[tokio::test]
async fn what_cannot_be_read_is_named_with_its_remedy_whatever_the_model_says() {
    let room = room("").await;
    let page = notion::link(&room.notion.add_unshared_page("Plans", "Secret"));
    let frame = room.figma.add_frame("KEY", "1:2", "Export", &[]);
    room.figma.on("/nodes").answer(figma::rate_limited(3_600));
    let log = File::new("huge.txt", "x".repeat(3 << 20));
    room.slack
        .plant(Message::typed(REQUESTER, CHANNEL, "The log").under(&room.root).with_file(log));
    room.model.once(
        "",
        Reply::calls([
            ("read_notion", json!({"link": page})),
            ("read_figma", json!({"link": frame})),
        ]),
    );
    room.model.once("", "All is well.");
    let answer = room.ask("read these", "All is well.").await.text();
    assert_has(&answer, &["huge.txt was not read", "not shared with Tollgate", "Ask again in"]);

    room.model.on("/chat/completions").answer(tollgate_fakes::Model::insufficient_quota());
    room.ask("and now?", "Mention me to try again").await;
    room.model.once("", "Back again.");
    room.ask("and now?", "Back again.").await;
}

#[tokio::test]
async fn issues_pull_requests_and_databases_are_read() {
    let room = room("").await;
    let number =
        room.forge.writer().open("Commas break it", "In names.<!-- hidden -->", &[]).number;
    room.forge.writer().comment(number, "Only in Excel.");
    room.site.commit(&[("src/export.rs", "fn quoted() {}\n")]).await;
    room.site.git(&["push", "-q", "../remote.git", "HEAD:refs/heads/quote"]).await;
    let pull = room.forge.open_pull("Quote commas", "", "quote");
    let table = notion::link(&room.notion.add_database("Roadmap", &[("Export", "Doing")]));
    room.echoes(vec![
        ("read_issue", json!({"number": number})),
        ("read_pull", json!({"number": pull})),
        ("read_notion", json!({"link": table})),
    ]);
    let answer = room.ask("what is going on?", "Results:").await.text();
    assert_has(&answer, &["In names.", "Only in Excel.", "+fn quoted", "Doing"]);
    assert!(!answer.contains("hidden"));
}
