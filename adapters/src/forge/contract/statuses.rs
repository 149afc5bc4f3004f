//! Tollgate's own commit status.

use tollgate_workflows::effect::{PROOF_STATUS, SetStatus};
use tollgate_workflows::english;

use super::*;

on!([local, github, gitlab], [it_is_no_concern_however_often_it_is_set]);

mod hosted {
    use super::*;

    on!(
        [github, gitlab],
        [
            the_latest_counts_and_a_later_push_does_not_inherit_it,
            what_the_forge_would_refuse_is_left_out,
            it_hides_no_failure_of_real_ci,
            on_the_base_it_is_no_sign_of_ci,
        ]
    );
}

async fn it_is_no_concern_however_often_it_is_set(it: Fixture<impl ForgeApi>) {
    let head = it.head().await;
    it.harness.perform(it.harness.status(&head, false)).await.unwrap();
    let number = it.add_pull().await;
    for passed in [false, false, true, true, false] {
        it.harness.perform(it.harness.status(&head, passed)).await.unwrap();
        assert_eq!(it.harness.poll(number, &[]).await.unwrap().concerns, []);
    }
}

async fn the_latest_counts_and_a_later_push_does_not_inherit_it(it: Fixture<impl ForgeApi>) {
    let head = it.head().await;
    for passed in [false, true, false] {
        it.harness.perform(it.harness.status(&head, passed)).await.unwrap();
        let [status] = it.fake().statuses(&head).try_into().unwrap();
        assert_eq!((status.passed(), &*status.name), (passed, PROOF_STATUS));
    }
    assert_eq!(it.fake().statuses(&it.origin.commit(BRANCH, &[BRANCH], "More").await), []);
}

async fn what_the_forge_would_refuse_is_left_out(it: Fixture<impl ForgeApi>) {
    let (head, long) = (it.head().await, format!("https://example.com/{}", "a".repeat(300)));
    for (url, sent) in [
        ("https://example.com/runs/a b", Some("https://example.com/runs/a%20b")),
        ("/data/pulls/1.md", None),
        ("file:///data/pulls/1.md", None),
        (&long, Some(&*long).filter(|_| it.fake().kind() == Kind::GitHub)),
    ] {
        let description = format!("🟢 Proven:\n\0{}", "증명".repeat(200));
        let call =
            SetStatus { description, url: Some(url.into()), ..it.harness.status(&head, true) };
        it.harness.perform(call).await.unwrap();
        let [status] = it.fake().statuses(&head).try_into().unwrap();
        assert!(
            status.description.starts_with("Proven: 증명") && status.description.ends_with('…')
        );
        assert_eq!(status.url.as_deref(), sent);
    }
}

async fn it_hides_no_failure_of_real_ci(it: Fixture<impl ForgeApi>) {
    let number = it.add_pull().await;
    for (passed, is_first) in [(true, true), (true, false), (false, true), (false, false)] {
        let head = it.origin.commit(BRANCH, &[BRANCH], "More").await;
        let set = async || it.harness.perform(it.harness.status(&head, passed)).await.unwrap();
        if is_first {
            set().await;
        }
        it.fake().fail_ci(number, "lint", "line 3 is too long");
        if !is_first {
            set().await;
        }
        let [ci] = it.harness.poll(number, &[]).await.unwrap().concerns.try_into().unwrap();
        assert_eq!(english(&ci.title), "CI failed: lint.");
    }
}

async fn on_the_base_it_is_no_sign_of_ci(it: Fixture<impl ForgeApi>) {
    let head = it.head().await;
    it.harness.perform(it.harness.status(&head, true)).await.unwrap();
    it.origin.git(&["update-ref", &format!("refs/heads/{TRUNK}"), &head]).await;
    assert_eq!(it.ci_reasons(it.name(), None, "ai/x").await.unwrap(), [""; 0]);
}
