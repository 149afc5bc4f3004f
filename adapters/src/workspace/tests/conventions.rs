use tollgate_events::conventions::{CommitRule, Conventions};
use tollgate_workflows::effect::{FileAction, Prepare, TouchedFile};

use super::*;

impl World {
    fn commit_as(&mut self, policy: CommitPolicy) {
        Arc::get_mut(&mut self.workspaces.0).unwrap().options.commits.insert(REPO.into(), policy);
    }

    async fn conventions(&self) -> Result<Conventions, Failure> {
        let call = Prepare { worktree: worktree(), wanted: asked() };
        Ok(self.workspaces.prepare_delivery(&call).await?.conventions)
    }
}

impl TestRun<'_> {
    async fn commit_round(&self, describe: impl FnOnce(&[TouchedFile]) -> String) -> Change {
        self.workspaces
            .commit_round(&self.open().await, &self.worktree.repo, describe)
            .await
            .unwrap()
    }
}

#[tokio::test]
async fn the_rules_come_from_a_linter_or_else_from_a_habit() {
    let world = World::new();
    let guide =
        "# Guide\n\nBe kind.\n\n## Commit messages\n\nName the ticket.\n\n## Tests\n\nRun them.\n";
    world.publish("develop", &[(".github/CONTRIBUTING.md", guide)]);
    let Conventions { rules, sources, subjects } = world.conventions().await.unwrap();
    assert_eq!((rules, &*subjects[0]), (vec![], "By a person"));
    assert_eq!(sources[".github/CONTRIBUTING.md"].trim(), "## Commit messages\n\nName the ticket.");

    for _ in 0..8 {
        git(&world.person, &["commit", "--allow-empty", "-m", "fix(cart): Round the total"]);
    }
    git(&world.person, &["push", "origin", "develop"]);
    assert_eq!(world.conventions().await.unwrap().rules, [CommitRule::Conventional]);

    let package =
        "\u{feff}{\"commitlint\": {\"rules\": {\"header-max-length\": [2, \"always\", 60]}}}\r\n";
    world.publish("develop", &[("package.json", package)]);
    assert_eq!(world.conventions().await.unwrap().rules, [CommitRule::MaxHeader(60)]);
}

#[tokio::test]
async fn the_kind_of_change_chooses_among_templates() {
    for folder in [".github/PULL_REQUEST_TEMPLATE", ".gitlab/merge_request_templates"] {
        let world = World::new();
        let paths = ["Bug_Fix.md", "기능.md", "Default.md", "release.md"]
            .map(|it| format!("{folder}/{it}"));
        world.publish("develop", &paths.each_ref().map(|path| (&**path, &**path)));
        for (kind, path) in ["fix", "feat", "docs"].into_iter().zip(&paths) {
            let wanted = Preparation { kind: kind.into(), ..asked() };
            let run = start(&world.workspaces, worktree(), &wanted).await.unwrap();
            assert_eq!(run.info.pull_template.as_ref(), Some(path));
        }
    }
}

#[tokio::test]
async fn a_signed_off_commit_changes_only_with_its_tree_or_message_and_survives_a_sync() {
    let mut world = World::new();
    world.commit_as(CommitPolicy {
        name: Some("Acme, Inc.".into()),
        email: Some("bot@acme.test".into()),
        sign_off: true,
        signing_key: None,
    });
    let run = world.run().await;
    run.deliver(&[("first.txt", "x")]).await;
    write(&run.tree, &[("new.txt", "x")]);
    let first = run.commit_round(|_| "Add it".into()).await;
    assert_eq!(run.commit_round(|_| "Add it".into()).await, first);
    let reworded = run.commit_round(|files| {
        assert!(matches!(files, [TouchedFile { action: FileAction::Added, .. }]));
        format!("Add {}", files[0].path)
    });
    assert_ne!(reworded.await.commit, first.commit);

    world.switch_to(BRANCH);
    world.publish(BRANCH, &[("theirs.txt", "x")]);
    let (change, _) = run.sync().await;
    let shown = git(&run.tree, &["log", "-1", "--format=%cn <%ce>%n%B", &change.commit]);
    let (author, message) = shown.split_once('\n').unwrap();
    assert!(author.starts_with("Acme, Inc") && author.ends_with("<bot@acme.test>"));
    assert_eq!(message, format!("Add new.txt\n\nSigned-off-by: {author}"));
}

#[tokio::test]
async fn a_key_that_cannot_be_used_stops_the_run_before_any_work() {
    let mut world = World::new();
    let signing_key = Some(world.top.path().join("key"));
    world.commit_as(CommitPolicy { signing_key, ..CommitPolicy::default() });
    assert_fails(world.conventions().await, FailureKind::Permanent, &["key cannot be read"]);
    write(world.top.path(), &[("key", "ssh-ed25519 AAAA")]);
    assert_fails(world.conventions().await, FailureKind::Permanent, &["holds no private key"]);
}
