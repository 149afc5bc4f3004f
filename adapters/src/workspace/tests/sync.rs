use super::*;

#[tokio::test]
async fn peoples_commits_are_kept_and_the_work_goes_on_top() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("a.txt", "b\n")]).await;
    run.commit(&[("src/b.txt", "one\n2\n3\n4\n5\n"), (".workspace/plan.md", "plan")]).await;
    world.switch_to(BRANCH);
    git(&world.person, &["mv", "src/b.txt", "src/c.txt"]);
    let theirs = world.publish(BRANCH, &[("src/c.txt", "1\n2\n3\n4\nfive\n")]);

    let (change, conflict) = run.sync().await;
    assert_eq!((&change.unpushed, conflict), (&vec!["src/c.txt".into()], false));
    assert_eq!(read(&run.tree, "src/c.txt"), "one\n2\n3\n4\nfive\n");
    assert_eq!(read(&run.tree, ".workspace/plan.md"), "plan");
    assert_eq!(run.sync().await, (change.clone(), false));
    assert_eq!(run.deliver(&[]).await, change);
    assert_eq!(
        git(&world.remote, &["log", "-1", "--format=%P %s", BRANCH]),
        format!("{theirs} Add it")
    );
}

#[tokio::test]
async fn what_a_force_push_dropped_does_not_come_back() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("dropped.txt", "x")]).await;
    run.commit(&[("ours.txt", "y")]).await;
    let theirs = world.publish(BRANCH, &[("theirs.txt", "z")]);

    let (change, _) = run.sync().await;
    assert_eq!(paths(&change), ["ours.txt", "theirs.txt"]);
    assert_eq!(run.push(&change).await, pushed(BRANCH));
    assert_eq!(git(&world.remote, &["rev-parse", &format!("{BRANCH}^")]), theirs);
}

#[tokio::test]
async fn a_merge_of_the_base_adds_nothing_to_the_change() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("a.txt", "b\n")]).await;
    let base = world.publish("develop", &[("base.txt", "x")]);
    world.switch_to(BRANCH);
    git(&world.person, &["merge", "--no-edit", &base]);
    let theirs = world.publish(BRANCH, &[]);

    let (change, _) = run.sync().await;
    assert_eq!(
        (&change.commit, paths(&change), change.unpushed.len()),
        (&theirs, vec!["a.txt"], 0)
    );
    assert_eq!(read(&run.tree, "base.txt"), "x");
    assert_eq!(paths(&run.commit(&[("c.txt", "c")]).await), ["a.txt", "c.txt"]);
}

#[tokio::test]
async fn work_that_conflicts_is_saved_and_dropped() {
    let world = World::new();
    let run = world.run().await;
    let first = run.deliver(&[("a.txt", "b\n")]).await;
    run.commit(&[("a.txt", "ours\n"), ("new.txt", "x"), (".gitattributes", "* merge=union")]).await;
    world.switch_to(BRANCH);
    let theirs = world.publish(BRANCH, &[("a.txt", "theirs\n")]);

    for _ in 0..2 {
        let (change, conflict) = run.sync().await;
        assert_eq!((&change.commit, change.unpushed.len(), conflict), (&theirs, 0, true));
    }
    assert_eq!(git(&run.tree, &["status", "--porcelain"]), "");
    assert_eq!(read(&run.tree, "a.txt"), "theirs\n");
    let saved = Vec::from_iter(contents(&world.top.path().join("work/saved")).into_keys());
    assert_eq!(saved.len(), 1);
    git(&world.person, &["checkout", &first.commit]);
    git(&world.person, &["apply", saved[0].to_str().unwrap()]);
    assert_eq!([read(&world.person, "a.txt"), read(&world.person, "new.txt")], ["ours\n", "x"]);

    run.commit(&[("a.txt", "both\n")]).await;
    assert!(!run.sync().await.1);
}

#[tokio::test]
async fn a_branch_that_the_agent_pushed_becomes_the_runs() {
    let world = World::new();
    let run = world.run().await;
    fs::remove_file(run.tree.join("src/b.txt")).unwrap();
    write(&run.tree, &[("a.txt", "b\n"), ("new.txt", "x"), (".workspace/pr.md", "x")]);
    git(&run.tree, &["add", "--all"]);
    git(&run.tree, &["commit", "-m", "By the agent"]);
    git(&run.tree, &["push", "origin", "HEAD"]);
    let agents = world.tip(BRANCH);
    run.commit(&[]).await;

    let (change, conflict) = run.sync().await;
    assert_eq!((&change.commit, change.unpushed.len(), conflict), (&agents, 0, false));
    assert_eq!(paths(&change), ["a.txt", "new.txt", "src/b.txt"]);
    assert_eq!(run.push(&change).await, pushed(BRANCH));
    run.deliver(&[("a.txt", "c\n")]).await;
    assert_eq!(git(&world.remote, &["rev-parse", &format!("{BRANCH}^")]), agents);
}

#[tokio::test]
async fn deleted_branches_lose_no_work() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("a.txt", "b\n")]).await;
    let change = run.commit(&[("c.txt", "c\n")]).await;
    for branch in [BRANCH, "develop"] {
        git(&world.remote, &["update-ref", "-d", &format!("refs/heads/{branch}")]);
    }
    assert_eq!(run.sync().await, (change.clone(), false));
    assert_eq!(run.push(&change).await, pushed(BRANCH));
    assert_eq!(world.tip(BRANCH), change.commit);
}
