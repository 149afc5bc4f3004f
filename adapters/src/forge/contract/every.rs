//! On the local forge, GitHub and GitLab.

use std::collections::BTreeSet;

use tollgate_events::Timestamp;
use tollgate_events::forge::Relation;
use tollgate_workflows::effect::{CreatedIssue, NewPull, OpenedPull, Query, State, Topic};

use super::*;
use crate::forge::harness::{MARKER, assert_refused};

on!(
    [local, github, gitlab],
    [
        files_are_read_on_the_default_branch,
        an_issue_comes_back_as_it_was_created_and_is_found_by_its_marker,
        closing_twice_is_closing_once,
        what_does_not_exist_is_refused_for_good,
        a_sub_issue_is_related_to_its_parent,
        the_cursor_reaches_every_issue_and_no_pull_request,
        a_list_heeds_state_labels_and_limit,
        a_comment_is_found_by_its_marker_only_where_it_was_left,
        labels_change_only_on_their_topic_and_adding_wins,
        a_pull_request_is_found_again_and_followed_to_its_merge_commit,
        a_pull_request_shows_its_files_and_its_diff,
    ]
);

async fn files_are_read_on_the_default_branch(it: Fixture<impl ForgeApi>) {
    assert_eq!(it.readme(it.name()).await, Ok(None));
    let odd = "docs/用語 #1+a.md";
    it.put_files(&[("README.md", "Shop\n"), (odd, "Words\n"), ("src/a.rs", "export_orders\n")])
        .await;
    assert_eq!(it.file(it.name(), odd).await, Ok(Some("Words\n".into())));
    assert_eq!(it.file(it.name(), "docs/missing.md").await, Ok(None));
    assert_eq!(it.readme(it.name()).await, Ok(Some(("README.md".into(), "Shop\n".into()))));
}

async fn an_issue_comes_back_as_it_was_created_and_is_found_by_its_marker(
    it: Fixture<impl ForgeApi>,
) {
    let new = it.new_issue("\"注文\" & <orders>", &["feat", "area: web"]);
    let body = format!("As CSV.\n\n```\n/close\n```\n\n{MARKER}");
    assert_eq!(it.created(&new, MARKER, Timestamp(0)).await, Ok(None));
    let created = it.create(&new, &body).await.unwrap();
    for _ in 0..3 {
        it.add_issue("A later one", &[]).await;
    }
    assert_eq!(it.created(&new, MARKER, Timestamp(0)).await.unwrap().as_ref(), Some(&created));
    let issue = it.issue(it.name(), 1).await.unwrap();
    assert_eq!(created, CreatedIssue { issue: issue.at, dropped: Vec::new() });
    assert_eq!(
        (issue.title, issue.body, issue.labels, issue.open),
        (new.title, body, new.labels, true)
    );
}

async fn closing_twice_is_closing_once(it: Fixture<impl ForgeApi>) {
    let number = it.add_issue("Export", &[]).await.number;
    for _ in 0..2 {
        it.close_issue(it.name(), number).await.unwrap();
        assert!(!it.issue(it.name(), number).await.unwrap().open);
    }
}

async fn what_does_not_exist_is_refused_for_good(it: Fixture<impl ForgeApi>) {
    assert_refused(it.issue(it.name(), 7).await, "7");
    assert_refused(it.close_issue(it.name(), 7).await, "7");
    assert_refused(it.harness.poll(7, &[]).await, "7");
    let pull = it.add_pull().await;
    assert_refused(it.issue(it.name(), pull).await, &pull.to_string());
}

async fn a_sub_issue_is_related_to_its_parent(it: Fixture<impl ForgeApi>) {
    let parent = Relation::SubIssueOf(it.add_issue("Export", &[]).await);
    let child = it.add_issue("Export orders", &[]).await;
    it.relate(it.name(), &child, &parent).await.unwrap();
    assert_eq!(it.is_related(it.name(), &child, &parent).await, Ok(true));
}

async fn the_cursor_reaches_every_issue_and_no_pull_request(it: Fixture<impl ForgeApi>) {
    let (mut cursor, mut found) = (None, BTreeSet::new());
    it.add_pull().await;
    for titles in ["abcde", "f"] {
        for title in titles.chars() {
            it.add_issue(&title.to_string(), &[]).await;
        }
        let mut more = true;
        while more {
            let changes = it.changed_issues(it.name(), cursor).await.unwrap();
            found.extend(changes.issues.into_iter().map(|issue| issue.title));
            (cursor, more) = (Some(changes.cursor), changes.more);
        }
    }
    assert_eq!(String::from_iter(found), "abcdef");
}

async fn a_list_heeds_state_labels_and_limit(it: Fixture<impl ForgeApi>) {
    for labels in [&["web"][..], &["web", "app"], &[], &["web", "app"], &["app"]] {
        it.add_issue("Export", labels).await;
    }
    it.close_issue(it.name(), 4).await.unwrap();
    it.add_pull().await;
    for (state, labels, numbers) in [
        (None, &[][..], &[1, 2, 3, 4, 5][..]),
        (Some(State::Open), &["web"], &[1, 2]),
        (None, &["web", "app"], &[2, 4]),
        (Some(State::Closed), &[], &[4]),
    ] {
        let listed = it.listed(false, state, labels).await;
        assert_eq!(Vec::from_iter(listed.iter().map(|it| it.number)), numbers);
    }
    let query = Query { pulls: false, state: None, labels: Vec::new(), since: None, limit: 3 };
    assert_eq!(it.list(it.name(), &query).await.unwrap().items.len(), 3);
}

async fn a_comment_is_found_by_its_marker_only_where_it_was_left(it: Fixture<impl ForgeApi>) {
    let issue = Topic::Issue(it.add_issue("Export", &[]).await.number);
    let pull = Topic::Pull(it.add_pull().await);
    for (on, other, marker) in
        [(issue, pull, "<!-- tollgate:a -->"), (pull, issue, "<!-- tollgate:b -->")]
    {
        for body in ["One", "Two", &format!("Three\n\n{marker}"), "Four", "Five"] {
            it.comment(it.name(), on, body).await.unwrap();
        }
        assert_eq!(it.has_comment(it.name(), on, marker).await, Ok(true));
        assert_eq!(it.has_comment(it.name(), other, marker).await, Ok(false));
    }
}

async fn labels_change_only_on_their_topic_and_adding_wins(it: Fixture<impl ForgeApi>) {
    let issue = it.add_issue("Export", &["old", "kept"]).await.number;
    let pull = it.add_pull().await;
    let (add, remove) = (strings(&["ai::done", "kept"]), strings(&["OLD", "kept", "absent"]));
    for _ in 0..2 {
        it.label(it.name(), Topic::Issue(issue), &add, &remove).await.unwrap();
        it.label(it.name(), Topic::Pull(pull), &strings(&["size/small"]), &[]).await.unwrap();
    }
    let mut labels = it.issue(it.name(), issue).await.unwrap().labels;
    labels.sort();
    assert_eq!(labels, add);
    assert_eq!(it.listed(true, None, &[]).await[0].labels, ["size/small"]);
}

async fn a_pull_request_is_found_again_and_followed_to_its_merge_commit(
    it: Fixture<impl ForgeApi>,
) {
    assert_eq!(it.harness.find_pull().await, None);
    let opened =
        it.harness.open(&NewPull { draft: true, ..it.origin.new_pull().await }).await.unwrap();
    assert_eq!(it.harness.find_pull().await.as_ref(), Some(&opened));
    let OpenedPull { pull, draft: true } = opened else { panic!("{opened:?}") };
    let open = it.harness.poll(pull.number, &[]).await.unwrap();
    assert_eq!((open.branch.as_deref(), &*open.base), (Some(BRANCH), TRUNK));
    assert_eq!((open.state, open.merge_commit, open.concerns), (State::Open, None, Vec::new()));

    let commit = it.merge(pull.number).await;
    let merged = it.harness.poll(pull.number, &[]).await.unwrap();
    assert_eq!((merged.state, merged.merge_commit), (State::Merged, Some(commit.clone())));
    let (item, _) = it.view_pull(it.name(), pull.number).await.unwrap();
    assert_eq!(item.listed.merge_commit, Some(commit));
    assert!(it.harness.find_pull().await.is_some());
    for (state, count) in [(State::Open, 0), (State::Merged, 1), (State::Closed, 1)] {
        assert_eq!(it.listed(true, Some(state), &[]).await.len(), count, "{state:?}");
    }
}

async fn a_pull_request_shows_its_files_and_its_diff(it: Fixture<impl ForgeApi>) {
    for path in ["a.rs", "b.rs", "src/c.rs"] {
        it.origin.stage(path, "one\n++two\n").await;
    }
    let head = it.origin.commit(BRANCH, &[BRANCH], "More").await;
    let (item, diff) = it.view_pull(it.name(), it.add_pull().await).await.unwrap();
    assert_eq!((item.listed.head, item.listed.ours, diff.is_whole), (Some(head), true, true));
    let files = Vec::from_iter(diff.files.iter().map(|it| (&*it.path, it.added, it.removed)));
    assert_eq!(files, [("a.rs", 2, 0), ("b.rs", 2, 0), ("src/c.rs", 2, 0)]);
    assert!(diff.text.contains("b/src/c.rs\n@@ -0,0 +1,2 @@\n+one\n"), "{}", diff.text);
}
