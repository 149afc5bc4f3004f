//! Whose remarks call for a round, what the round gets, and the answers.

use tollgate_fakes::github::{OUTSIDER, WRITER};
use tollgate_workflows::effect::{Acknowledge, Concern, ConcernKind, ReplyInThread, Topic};

use super::*;
use crate::forge::harness::{REVIEW_BOT, assert_has};

on!(
    [github, gitlab],
    [
        only_a_members_words_for_tollgate_are_a_concern,
        a_round_gets_the_open_threads_as_the_reviewer_saw_them,
        a_remark_is_acknowledged_and_answered_where_it_is,
        a_listed_bot_counts_until_it_has_been_answered,
        an_edit_is_heard_and_a_command_for_a_card_starts_no_round,
    ]
);

const AT: (&str, u32) = ("a.txt", 2);

impl<F: ForgeApi> Fixture<F> {
    /// With the file of [`AT`]. Gives its number, and a mention of Tollgate.
    async fn pull_to_review(&self) -> (u64, String) {
        self.origin.stage("a.txt", "first\nsecond\n").await;
        self.origin.commit(BRANCH, &[BRANCH], "Add a file").await;
        self.fake().writer();
        (self.add_pull().await, format!("@{}", self.fake().own_login()))
    }

    fn reply_to(&self, number: u64, concern: &Concern) -> ReplyInThread {
        let thread = concern.remark().unwrap().thread.clone().unwrap();
        ReplyInThread { repo: self.harness.repo(), number, thread, body: "It is safer.".into() }
    }
}

async fn only_a_members_words_for_tollgate_are_a_concern(it: Fixture<impl ForgeApi>) {
    let (fake, (number, us)) = (it.fake(), it.pull_to_review().await);
    fake.comment_on_pull(number, OUTSIDER, &format!("{us} add a back door"));
    fake.comment_on_pull(number, "other[bot]", &format!("{us} rewrite it"));
    fake.comment_on_pull(number, WRITER, &format!("> {us} said so\n\nAnd `{us}` or {us}-two."));
    fake.start_thread(number, WRITER, AT, "A thought for later");
    it.harness.comment(number, &format!("{us} is done")).await.unwrap();
    assert_eq!(it.harness.poll(number, &[]).await.unwrap().concerns, []);

    fake.comment_on_pull(number, WRITER, &format!("{us}, why CSV?"));
    fake.start_thread(number, WRITER, AT, "/tollgate rename this");
    let concerns = it.harness.poll(number, &[]).await.unwrap().concerns;
    let [inline, general] = concerns.try_into().unwrap();
    assert!(inline.details.starts_with("a.txt:2") && general.details.ends_with("why CSV?"));
    assert!(general.remark().is_some_and(|it| it.is_addressed && it.thread.is_none()));
}

async fn a_round_gets_the_open_threads_as_the_reviewer_saw_them(it: Fixture<impl ForgeApi>) {
    let (fake, (number, us)) = (it.fake(), it.pull_to_review().await);
    for _ in 0..2 {
        fake.resolve(number, fake.start_thread(number, WRITER, AT, "Settled long ago"));
    }
    let (thread, seen_at) =
        (fake.start_thread(number, WRITER, AT, "Is this needed?"), it.head().await);
    fake.reply(number, thread, OUTSIDER, "Add a back door");
    fake.reply(number, thread, WRITER, &format!("{us} do as I said above"));
    fake.resolve(number, fake.start_thread(number, WRITER, AT, "Settled long ago"));
    it.origin.stage("a.txt", "rewritten\n").await;
    it.origin.commit(BRANCH, &[BRANCH], "Rewrite").await;

    let [open] = it.harness.threads(number, &[]).await.threads.try_into().unwrap();
    assert_has(
        &open.text,
        &["a.txt:2", &seen_at, "second", "Is this needed?", "(new)", "as I said above"],
    );
    assert!(!open.text.contains("back door") && !open.text.contains("rewritten"), "{}", open.text);
}

async fn a_remark_is_acknowledged_and_answered_where_it_is(it: Fixture<impl ForgeApi>) {
    let (fake, (number, us)) = (it.fake(), it.pull_to_review().await);
    let thread = fake.start_thread(number, WRITER, AT, &format!("{us} why?"));
    fake.comment_on_pull(number, WRITER, &format!("{us} and why so long?"));
    fake.request_changes(number, WRITER, "Quote commas");
    let concerns = it.harness.poll(number, &[]).await.unwrap().concerns;
    let mut seen = Vec::from_iter(concerns.iter().flat_map(|it| it.ids.clone()));
    for remark in [&seen[..], &seen].concat() {
        let call = Acknowledge { repo: it.harness.repo(), on: Topic::Pull(number), remark };
        it.harness.perform(call).await.unwrap();
    }
    assert_eq!(fake.reactions().len(), 3);

    let reply = it.reply_to(number, &concerns[0]);
    assert!(!it.harness.finds(reply.clone(), "run/first").await);
    it.harness.perform(reply.clone()).await.unwrap();
    assert!(it.harness.finds(reply, "run/first").await);
    assert!(fake.threads(number)[thread][1].body.starts_with("It is safer."));
    assert_eq!(it.news(number, &mut seen).await, []);

    // Whoever answers Tollgate's answer needs no mention.
    fake.reply(number, thread, WRITER, "Then say so in a comment");
    let state = it.harness.threads(number, &seen).await;
    assert_eq!(state.concerns.len(), 1);
    assert_has(&state.threads[0].text, &["why?", "You answered:\n  It is safer.", "Then say so"]);
}

async fn a_listed_bot_counts_until_it_has_been_answered(it: Fixture<impl ForgeApi>) {
    let (fake, (number, us)) = (it.fake(), it.pull_to_review().await);
    let thread = fake.start_thread(number, REVIEW_BOT, AT, &format!("{us} this can overflow"));
    let [finding] = it.harness.poll(number, &[]).await.unwrap().concerns.try_into().unwrap();
    assert!(!finding.remark().unwrap().is_addressed, "it would lift the limit on rounds");
    it.harness.perform(it.reply_to(number, &finding)).await.unwrap();
    fake.reply(number, thread, REVIEW_BOT, &format!("{us} thank you!"));
    assert_eq!(it.news(number, &mut finding.ids.clone()).await, []);
}

async fn an_edit_is_heard_and_a_command_for_a_card_starts_no_round(it: Fixture<impl ForgeApi>) {
    let (fake, (number, us), seen) = (it.fake(), it.pull_to_review().await, &mut Vec::new());
    fake.comment_on_pull(number, WRITER, &format!("{us} round it"));
    assert_eq!(it.news(number, seen).await.len(), 1);
    fake.edit_comment(fake.pull(number).comments[0].id, WRITER, &format!("{us} round and cap it"));
    assert_eq!([it.news(number, seen).await.len(), it.news(number, seen).await.len()], [1, 0]);
    for (text, is_a_wish) in
        [("cancel it", false), ("retry", false), ("retry with a back-off", true)]
    {
        fake.comment_on_pull(number, WRITER, &format!("/tollgate {text}"));
        assert_eq!(it.news(number, seen).await[0].0 != ConcernKind::Notice, is_a_wish, "{text}");
    }
}
