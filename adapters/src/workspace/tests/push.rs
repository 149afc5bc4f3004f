use super::*;

#[tokio::test]
async fn each_push_adds_one_commit_to_the_runs_branch_and_to_no_other() {
    let world = World::new();
    let run = world.run().await;
    let first = run.deliver(&[("a.txt", "b\n")]).await;
    assert_eq!(run.push(&first).await, pushed(BRANCH));
    let second = run.deliver(&[("c.txt", "c\n")]).await;

    assert_eq!((paths(&second), &second.unpushed), (vec!["a.txt", "c.txt"], &vec!["c.txt".into()]));
    let history = [&*second.commit, &first.commit, &run.info.base_commit].join("\n");
    assert_eq!(git(&world.remote, &["rev-list", BRANCH]), history);
    assert_eq!(world.branches(), ["develop", BRANCH]);
    assert_eq!(world.tip("develop"), run.info.base_commit);
}

#[tokio::test]
async fn only_the_latest_commit_is_pushed() {
    let world = World::new();
    let run = world.run().await;
    let replaced = run.commit(&[("a.txt", "b\n")]).await;
    run.commit(&[("a.txt", "c\n")]).await;
    assert!(matches!(run.push(&replaced).await, Ok(Err(_))));
    assert_eq!(world.branches(), ["develop"]);
}

#[tokio::test]
async fn a_name_that_was_taken_meanwhile_gives_way_to_the_next_free_one() {
    let world = World::new();
    let (run, other) = (world.run().await, world.run().await);
    let change = run.commit(&[("a.txt", "b\n")]).await;
    // Git itself would take ours as a fast-forward of this.
    git(&world.remote, &["branch", BRANCH, "develop"]);

    for _ in 0..2 {
        assert_eq!(run.push(&change).await, pushed("feat/issue/7-3"));
    }
    assert_eq!(other.info.branch, "feat/issue/7-2");
    assert_eq!(
        [world.tip(BRANCH), world.tip("feat/issue/7-3")],
        [run.info.base_commit, change.commit]
    );
}

#[tokio::test]
async fn a_branch_that_has_moved_either_way_is_not_pushed_to() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("a.txt", "b\n")]).await;
    let change = run.commit(&[("a.txt", "c\n")]).await;
    world.switch_to(BRANCH);
    for tip in [world.publish(BRANCH, &[("theirs.txt", "x")]), world.tip("develop")] {
        git(&world.remote, &["branch", "--force", BRANCH, &tip]);
        assert_eq!(run.push(&change).await, Ok(Ok(Pushed::BranchMoved)));
        assert_eq!(world.tip(BRANCH), tip);
    }
}

#[tokio::test]
async fn a_refusal_by_the_remotes_rules_is_permanent_and_says_why() {
    let world = World::new();
    let run = world.run().await;
    let change = run.commit(&[("a.txt", "b\n")]).await;
    script(
        &world.remote,
        "hooks/pre-receive",
        "echo 'GH006: Protected branch update failed'; exit 1",
    );
    let words = ["push feat/issue/7 to acme/shop", "GH006", "Let Tollgate's account push"];
    assert_fails(run.push(&change).await, FailureKind::Permanent, &words);

    fs::remove_file(world.remote.join("hooks/pre-receive")).unwrap();
    assert_eq!(run.push(&change).await, pushed(BRANCH));
}
