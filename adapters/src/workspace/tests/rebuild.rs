use tollgate_workflows::effect::{BranchRecipe, Recipe};

use super::*;

impl TestRun<'_> {
    /// From now on its calls carry what a log would know.
    fn logged(&mut self, is_published: bool, needs: Option<&Change>) {
        self.worktree.recipe = Some(Recipe::Branch(BranchRecipe {
            wanted: BRANCH.into(),
            branch: self.info.branch.clone(),
            base: self.info.base.clone(),
            base_commit: self.info.base_commit.clone(),
            is_published,
            pushed: None,
            needs: needs.map(|change| change.commit.clone()),
        }));
    }

    async fn work(&self, files: &[(&str, &str)]) -> Change {
        drop(self.open().await);
        self.commit(files).await
    }
}

impl World {
    fn lose_all(&self) {
        fs::remove_dir_all(self.top.path().join("work")).unwrap();
    }
}

#[tokio::test]
async fn whatever_part_is_gone_it_starts_again_from_the_logs_base_commit() {
    let world = World::new();
    let mut run = world.run().await;
    run.logged(false, None);
    world.publish("develop", &[("later.txt", "x")]);
    let losses: [fn(&Path); 4] = [
        |folder| fs::remove_dir_all(folder).unwrap(),
        |folder| fs::remove_dir_all(folder.join("git")).unwrap(),
        |folder| fs::remove_dir_all(folder.join("git/objects")).unwrap(),
        |folder| fs::write(folder.join("state.json"), "{\"re").unwrap(),
    ];
    for lose in losses {
        lose(run.folder());
        let change = run.work(&[("a.txt", "b\n")]).await;
        assert_eq!(paths(&change), ["a.txt"]);
        assert_eq!(git(&run.tree, &["rev-parse", "HEAD^"]), run.info.base_commit);
    }
    fs::remove_dir_all(run.folder().join("git")).unwrap();
    assert_eq!(run.remove().await, None);
    assert!(!run.folder().exists());
}

#[tokio::test]
async fn a_pushed_commit_comes_back_and_an_unpushed_one_is_reported_lost() {
    let world = World::new();
    let mut run = world.run().await;
    let first = run.deliver(&[("a.txt", "b\n")]).await;
    let second = run.commit(&[("c.txt", "c\n")]).await;
    world.switch_to(BRANCH);
    let theirs = world.publish(BRANCH, &[("theirs.txt", "x")]);
    world.lose_all();

    run.logged(true, Some(&first));
    assert_eq!(run.push(&first).await, pushed(BRANCH));
    run.logged(true, Some(&second));
    let lost = [
        run.push(&second).await.unwrap().err(),
        world.workspaces.sync_branch(&sync_of(&run.worktree)).await.unwrap().err(),
        run.open().await.lost_commit().await.unwrap(),
    ];
    assert!(lost.iter().all(Option::is_some), "{lost:?}");

    let again = run.work(&[("c.txt", "c\n")]).await;
    assert_eq!(run.push(&again).await, pushed(BRANCH));
    assert_eq!(git(&world.remote, &["rev-parse", &format!("{BRANCH}^")]), theirs);
}

#[tokio::test]
async fn a_push_that_the_log_has_forgotten_is_known_under_any_of_its_names() {
    for (is_taken, is_prepared) in [(false, true), (true, true), (false, false), (true, false)] {
        let world = World::new();
        let mut run = world.run().await;
        let change = run.commit(&[("a.txt", "b\n")]).await;
        let theirs = is_taken.then(|| world.publish(BRANCH, &[("theirs.txt", "x")]));
        let own = if is_taken { "feat/issue/7-2" } else { BRANCH };
        assert_eq!(run.push(&change).await, pushed(own));
        let branches = world.branches();
        world.lose_all();

        match is_prepared {
            true => run.logged(false, None),
            false => run = start(&world.workspaces, run.worktree, &asked()).await.unwrap(),
        }
        let more = run.work(&[("c.txt", "c\n")]).await;
        assert_eq!((paths(&more), run.push(&more).await), (vec!["a.txt", "c.txt"], pushed(own)));
        assert_eq!(world.branches(), branches);
        assert!(theirs.is_none_or(|theirs| world.tip(BRANCH) == theirs));
    }
}

#[tokio::test]
async fn the_branch_of_another_run_is_never_adopted() {
    let world = World::new();
    let mut run = world.run().await;
    run.logged(false, None);
    world.lose_all();
    let other = world.run().await;
    write(&other.tree, &[("theirs.txt", "x")]);
    let pretence = format!("Add it\n\ntollgate-run {}", run.worktree.run);
    let theirs = other.open().await.commit(&pretence).await.unwrap();
    assert_eq!(other.push(&theirs).await, pushed(BRANCH));

    let change = run.work(&[("a.txt", "b\n")]).await;
    assert_eq!(paths(&change), ["a.txt"]);
    assert_eq!(run.push(&change).await, pushed("feat/issue/7-2"));
    assert_eq!(world.tip(BRANCH), theirs.commit);
}

#[tokio::test]
async fn an_older_copy_of_the_worktree_goes_on_from_its_own_later_push() {
    let world = World::new();
    let run = world.run().await;
    let older = run.commit(&[("a.txt", "b\n")]).await;
    let record = fs::read(run.folder().join("state.json")).unwrap();
    let later = run.deliver(&[("c.txt", "c\n")]).await;
    fs::write(run.folder().join("state.json"), record).unwrap();
    fs::remove_file(run.tree.join("c.txt")).unwrap();

    assert_eq!(run.push(&older).await, Ok(Ok(Pushed::BranchMoved)));
    let (synced, conflict) = run.sync().await;
    assert_eq!((&synced.commit, conflict), (&later.commit, false));
    assert_eq!(world.branches(), ["develop", BRANCH]);
}

#[tokio::test]
async fn a_base_commit_that_no_longer_exists_gives_way_to_the_present_base() {
    let world = World::new();
    let mut run = world.run().await;
    run.info.base_commit = "1".repeat(40);
    run.logged(false, None);
    world.lose_all();
    let present = run.open().await.present_commit(&run.info.base_commit);
    assert_eq!(present, Ok(world.tip("develop")));
}

#[tokio::test]
async fn a_deleted_branch_is_made_again_with_the_commits_that_the_remote_still_has() {
    let world = World::new();
    let mut run = world.run().await;
    let first = run.deliver(&[("a.txt", "b\n")]).await;
    git(&world.remote, &["update-ref", "refs/pull/1/head", &first.commit]);
    git(&world.remote, &["branch", "--delete", "--force", BRANCH]);
    world.lose_all();
    run.logged(true, None);
    let Some(Recipe::Branch(recipe)) = &mut run.worktree.recipe else { unreachable!() };
    recipe.pushed = Some(first.commit);

    let more = run.work(&[("c.txt", "c\n")]).await;
    assert_eq!((paths(&more), run.push(&more).await), (vec!["a.txt", "c.txt"], pushed(BRANCH)));
}
