//! What the model is sent: the unchanged prefix, fresh starts and compaction.

use proptest::collection::vec;
use proptest::prelude::*;
use tollgate_cases::cases;

use super::*;

#[test]
fn turn_twenty_sends_only_what_is_new_after_an_unchanged_prefix() {
    let mut story = given([thinking()]);
    for number in 2..=20 {
        let (before, answer) = (story.exchange("think"), format!("Answer {number}."));
        let own =
            ThreadMessage { marker: Some(format!("{}/answer/{number}", id())), ..said(0, &answer) };
        let question = format!("Question {number}?");
        story = story
            .when(answers(&answer))
            .when(after_hours(5))
            .when(mention(number, &question))
            .when(thread(vec![own, said(number, &question)]));
        let mut now = story.exchange("think");
        let new = now.lines.split_off(before.lines.len());
        assert_eq!(now, before);
        assert_eq!((new.len(), story.sent().matches(&answer).count()), (3, 1));
    }
}

#[test]
fn a_changed_prompt_or_a_repository_taken_away_starts_afresh_also_in_mid_turn() {
    let changes: [fn(&mut Story); 3] = [
        |story| story.policy.assistant.instructions = "Be brief.".into(),
        |story| story.policy.assistant.explorer_model = Some("small".into()),
        |story| story.policy.repos[1].channels.clear(),
    ];
    for change in changes {
        let reading =
            || given([thinking(), calls(&[read_file("web")]), reads("SECRET")]).then_sees("SECRET");
        let between = reading().when(answers("So.")).when(setting(change)).when(mention(2, "And?"));
        let within =
            reading().when(calls(&[read_file("web")])).when(setting(change)).when(after_hours(0));
        for story in [between, within] {
            assert_eq!(story.run.running().len(), 1);
            assert!(matches!(
                story.work("thread"),
                Effect::Chat(ChatCall::ReadThread(ReadThread { after: None, .. }))
            ));
            story.when(thread(vec![said(1, "Why?")])).then_never_sees("SECRET");
        }
    }
}

#[test]
fn the_prompt_names_the_channels_repositories_and_no_others() {
    let story = given([
        set_up(),
        setting(|it| it.policy.assistant.instructions = "Be kind.".into()),
        asked(1, "Why?"),
    ]);
    let prompt = story.exchange("think").instructions;
    for words in [
        "- acme/web\n",
        "`ios`",
        r#"{"flavor":["dev","prod"]}"#,
        "hello(name?): Greets",
        "Be kind.",
    ] {
        assert!(prompt.contains(words), "{words:?} is not in:\n{prompt}");
    }
    assert!(!prompt.contains("vault"));
}

#[test]
fn an_alert_is_read_by_its_attachments_and_what_was_not_read_is_said() {
    let files = vec![
        SharedFile { name: "big.log".into(), content: Content::Unread("It is too large.".into()) },
        SharedFile { name: "long.txt".into(), content: Content::Text("line\n".repeat(9_000)) },
    ];
    let alert =
        ThreadMessage { is_bot: true, quoted: vec!["Disk full".into()], files, ..said(1, "") };
    let transcript = Transcript {
        messages: vec![alert, said(2, "Why?")],
        omitted: 7,
        zone: Some("Asia/Seoul".into()),
    };
    given([set_up(), mention(2, "Why?"), gives("thread", transcript)])
        .then_sees("Disk full")
        .then_sees("a bot")
        .then_sees("Wednesday 2023-11-15 07:13 Asia/Seoul")
        .when(answers("So."))
        .then_posts("big.log was not read. It is too large.")
        .then_posts("read only in part")
        .then_posts("7 messages");
}

#[test]
fn what_a_model_has_garbled_is_not_sent_back_garbled() {
    let story =
        given([thinking(), calls(&[("read file!", json!({})), ("explore", json!("{\"quest"))])])
            .then_sees("You have no tool")
            .then_sees("not JSON");
    let lines = story.exchange("think").lines;
    let Line::Model { calls, .. } = &lines[2] else { panic!() };
    assert_eq!((calls[0].name.as_str(), calls[1].arguments.as_str()), ("unknown", "{}"));
}

/// The least that the config allows, and with `is_crowded` instructions that leave the least room.
fn cramped(is_crowded: bool) -> Step {
    setting(move |story| {
        story.policy.assistant.context_tokens = 12_000;
        story.policy.assistant.instructions = "x".repeat(if is_crowded { 16_000 } else { 0 });
    })
}

/// With summaries that are far too long.
fn compacted(mut story: Story, at_most: usize) -> Story {
    for _ in 0..at_most {
        if story.running_key(|key| step_of(key) == "compact").is_some() {
            assert_eq!(story.exchange("compact").tools, []);
            story = story.when(gives("compact", spoken(&"요약".repeat(2_000), &[])));
        }
    }
    assert!(story.sent().len() < 25_000);
    story.then_sees("answer_this_mention")
}

#[test]
fn a_thread_of_a_thousand_messages_is_summed_up_until_it_fits() {
    let messages = (1..=1_000).map(|number| said(number, &format!("Message {number}."))).collect();
    compacted(given([set_up(), cramped(false), mention(1_000, "Why?"), thread(messages)]), 8)
        .then_sees("A summary of all")
        .then_sees("Message 999.")
        .then_never_sees("Message 1.");
}

#[test]
fn reasoning_stays_with_its_line_and_takes_room() {
    let mut story = given([set_up(), cramped(false), asked(1, "Why?")]);
    for round in 0..8 {
        let mut said = spoken(&format!("Round {round}."), &[read_file("shop")]);
        said.reasoning = Some(format!("Round {round}.").repeat(500));
        story = compacted(story.when(gives("think", said)).when(reads("Little.")), 2);
        let Converse { lines, reasoning, .. } = story.exchange("think");
        let expected = lines.iter().enumerate().filter_map(|(place, line)| match line {
            Line::Model { text, .. } => Some((place, text.repeat(500))),
            _ => None,
        });
        assert!(!reasoning.is_empty() && reasoning.into_iter().eq(expected));
    }
    story.then_sees("A summary of all").then_never_sees("Round 0.");
}

#[test]
fn a_request_that_fills_the_room_by_itself_is_not_summed_up_for_ever() {
    let link = |number| format!("https://notion.so/{number:032}");
    let pages =
        Vec::from_iter((0..5).map(|number| ("read_notion", json!({ "link": link(number) }))));
    let page = || gives("read", Reading { title: "📄".repeat(200), ..Reading::default() });
    let story = given([
        set_up(),
        cramped(true),
        asked(1, "Why?"),
        calls(&pages),
        all([(); 5].map(|()| page())),
    ]);
    compacted(story.when(answers("So.")).when(asked(2, &"\"".repeat(3_000))), 4);
}

proptest! {
    #![proptest_config(cases(16))]

    #[test]
    fn compaction_makes_progress_and_never_parts_a_call_from_its_result(
        is_crowded in any::<bool>(),
        turns in vec((1..9_000usize, vec(vec((0..12_000usize, any::<bool>()), 1..4), 0..3)), 1..4),
    ) {
        let mut story = given([set_up(), cramped(is_crowded)]);
        for (number, (length, rounds)) in (1..).zip(turns) {
            story = compacted(story.when(asked(number, &"\"é".repeat(length))), 6);
            for results in rounds {
                story = story.when(calls(&std::vec![read_file("shop"); results.len()]));
                for (length, has_picture) in results {
                    let picture = has_picture.then(|| tollgate_events::Digest::of("picture"));
                    story = story.when(gives("read", Reading { text: "r".repeat(length), picture, ..Reading::default() }));
                }
                story = compacted(story, 6);
            }
            story = story.when(answers(&"a".repeat(length)));
        }
    }
}
