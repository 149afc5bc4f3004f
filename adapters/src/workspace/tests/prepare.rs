use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn the_base_is_the_remotes_default_unless_one_is_configured() {
    let world = World::new();
    let develop = world.tip("develop");
    let main = world.publish("main", &[("a.txt", "on main\n")]);

    let run = world.run().await;
    let WorktreeInfo { branch, base, base_commit, default_branch, .. } = &run.info;
    assert_eq!(
        [branch, base, base_commit, default_branch],
        [BRANCH, "develop", &develop, "develop"]
    );
    assert_eq!(read(&run.tree, "a.txt"), "a\n");

    let on_main = Preparation { base: Some("main".into()), ..asked() };
    let run = start(&world.workspaces, worktree(), &on_main).await.unwrap();
    assert_eq!([&run.info.base_commit, &run.info.default_branch], [&main, "develop"]);
    assert_eq!(read(&run.tree, "a.txt"), "on main\n");
}

#[tokio::test]
async fn a_second_prepare_changes_nothing_but_a_new_run_gets_the_new_base() {
    let world = World::new();
    let run = world.run().await;
    write(&run.tree, &[("work.txt", "kept")]);
    let newer = world.publish("develop", &[("a.txt", "newer\n")]);

    assert_eq!(world.workspaces.prepare_branch(&run.worktree, &asked()).await.unwrap(), run.info);
    assert_eq!(read(&run.tree, "work.txt"), "kept");
    assert_eq!(world.run().await.info.base_commit, newer);
}

#[tokio::test]
async fn a_name_that_is_taken_is_never_adopted() {
    let world = World::new();
    let theirs = world.publish(BRANCH, &[("theirs.txt", "x")]);
    world.publish("feat/issue/7-2/notes", &[]);

    let run = world.run().await;
    assert_eq!(run.info.branch, "feat/issue/7-3");
    assert!(!run.tree.join("theirs.txt").exists());
    run.deliver(&[("ours.txt", "y")]).await;
    assert_eq!(world.tip(BRANCH), theirs);
}

#[tokio::test]
async fn a_branch_that_stands_in_place_of_the_folder_flattens_the_name() {
    let world = World::new();
    world.publish("feat", &[]);
    let run = world.run().await;
    assert_eq!(run.info.branch, "feat-issue-7");
    run.deliver(&[("ours.txt", "y")]).await;
}

#[tokio::test]
async fn runs_that_start_at_once_get_their_own_names_and_see_nothing_of_each_other() {
    let world = World::new();
    let runs = join_all((0..3).map(|_| world.run())).await;
    let mut names: Vec<_> = runs.iter().map(|run| run.info.branch.as_str()).collect();
    names.sort();
    assert_eq!(names, [BRANCH, "feat/issue/7-2", "feat/issue/7-3"]);

    let change = runs[0].deliver(&[("private.txt", "x")]).await;
    runs[0].sync().await;
    for other in [&runs[1], &world.run().await] {
        let objects = git(&other.tree, &["cat-file", "--batch-all-objects", "--batch-check"]);
        assert!(objects.contains(&other.info.base_commit) && !objects.contains(&change.commit));
        assert!(other.open().await.git_mounts().iter().all(|it| it.starts_with(other.folder())));
    }
}

#[tokio::test]
async fn a_repository_that_cannot_be_worked_on_says_why() {
    let world = World::empty(&[]);
    let attempt = async |asked| start(&world.workspaces, worktree(), &asked).await;
    assert_fails(attempt(asked()).await, FailureKind::Permanent, &["has no commits yet"]);

    world.publish("one", &[]);
    assert_eq!(attempt(asked()).await.unwrap().info.base, "one");
    world.publish("two", &[]);
    assert_fails(attempt(asked()).await, FailureKind::Permanent, &["no default branch", "`base`"]);
    let missing = Preparation { base: Some("main".into()), ..asked() };
    assert_fails(attempt(missing).await, FailureKind::Permanent, &["has no branch main", "`base`"]);
    let invalid = Preparation { branch: "a b".into(), ..asked() };
    assert_fails(attempt(invalid).await, FailureKind::Permanent, &["no branch named \"a b\""]);

    fs::remove_dir_all(&world.remote).unwrap();
    assert_fails(attempt(asked()).await, FailureKind::Permanent, &[REPO, "`clone_url`"]);
    let unknown =
        Worktree { repo: Repo { name: "acme/other".into(), ..worktree().repo }, ..worktree() };
    let unknown = start(&world.workspaces, unknown, &asked()).await;
    assert_fails(unknown, FailureKind::Permanent, &["acme/other is not in Tollgate's config"]);
}

#[tokio::test]
async fn a_persons_checkout_gives_its_branch_and_is_left_as_it_is() {
    let world = World::new();
    git(&world.person, &["branch", "main"]);
    git(&world.person, &["config", "receive.denyCurrentBranch", "updateInstead"]);
    write(&world.person, &[("a.txt", "staged\n")]);
    git(&world.person, &["add", "a.txt"]);
    write(&world.person, &[("a.txt", "unstaged\n"), ("untracked.txt", "x")]);
    let before = contents(&world.person);

    let run = start(&world.workspaces, local_worktree(&world.person), &asked()).await.unwrap();
    assert_eq!((&*run.info.base, &*read(&run.tree, "a.txt")), ("develop", "a\n"));
    let change = run.deliver(&[("a.txt", "ours\n")]).await;
    let after = contents(&world.person);
    assert!(before.iter().all(|(path, content)| after.get(path) == Some(content)));
    assert_eq!(git(&world.person, &["rev-parse", BRANCH]), change.commit);

    git(&world.person, &["checkout", "--force", BRANCH]);
    let change = run.commit(&[("a.txt", "again\n")]).await;
    assert_fails(run.push(&change).await, FailureKind::Permanent, &["Switch that checkout"]);
    assert_eq!(read(&world.person, "a.txt"), "ours\n");
    git(&world.person, &["checkout", "develop"]);
    assert_eq!(run.push(&change).await, pushed(BRANCH));
}

#[tokio::test]
async fn shallow_and_sha256_repositories_work() {
    let world = World::empty(&["--object-format=sha256"]);
    world.publish("develop", &[("a.txt", "1")]);
    world.publish("develop", &[("a.txt", "2")]);
    let address = format!("file://{}", world.remote.display());
    git(world.top.path(), &["clone", "--depth=1", &address, "shallow"]);

    let worktree = local_worktree(&world.top.path().join("shallow"));
    let run = start(&world.workspaces, worktree, &asked()).await.unwrap();
    let change = run.deliver(&[("a.txt", "3")]).await;
    assert_eq!(run.sync().await.0.commit, change.commit);
    assert_eq!(git(&run.tree, &["log", "--format=%s"]), "Add it\nBy a person");
}

#[tokio::test]
async fn a_partial_clone_is_refused_at_once_with_a_cure_that_works() {
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let world = World::new();
        world.publish("develop", &[("a.txt", "2")]);
        git(&world.remote, &["config", "uploadpack.allowFilter", "true"]);
        let address = format!("file://{}", world.remote.display());
        git(world.top.path(), &["clone", filter, &address, "partial"]);
        let clone = world.top.path().join("partial");

        let refused = start(&world.workspaces, local_worktree(&clone), &asked()).await.map(drop);
        assert_fails(refused, FailureKind::Permanent, &["git fetch --refetch --no-filter"]);
        git(&clone, &["fetch", "--refetch", "--no-filter"]);
        let run = start(&world.workspaces, local_worktree(&clone), &asked()).await.unwrap();
        assert_eq!(read(&run.tree, "a.txt"), "2");
    }
}

#[tokio::test]
async fn branch_names_follow_gits_own_rules() {
    let world = World::new();
    world.publish("-リリース#1", &[]);
    let (branch, base) = ("機能/#7$(x)".to_owned(), Some("-リリース#1".into()));
    let asked = Preparation { branch: branch.clone(), base, ..asked() };
    let run = start(&world.workspaces, worktree(), &asked).await.unwrap();
    let change = run.deliver(&[("a.txt", "x")]).await;
    assert_eq!(world.tip(&branch), change.commit);
    assert_eq!(paths(&run.sync().await.0), ["a.txt"]);
    assert_eq!(git(&run.tree, &["branch", "--show-current"]), branch);
}
