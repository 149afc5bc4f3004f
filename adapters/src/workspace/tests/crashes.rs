use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use tollgate_fakes::eventually;

use super::super::store::Store;
use super::*;

/// Drops it at its `nth` wait, unless it ends first.
async fn cut_off<T>(nth: usize, call: impl Future<Output = T>) -> Option<T> {
    let (mut call, mut waits) = (pin!(call), 0);
    poll_fn(|context| match call.as_mut().poll(context) {
        Poll::Ready(result) => Poll::Ready(Some(result)),
        Poll::Pending if waits == nth => Poll::Ready(None),
        Poll::Pending => {
            waits += 1;
            Poll::Pending
        }
    })
    .await
}

/// Cuts it off later and later, until it gets through.
async fn despite_cut_offs<T>(call: impl AsyncFn() -> Result<T, Failure>) -> T {
    let mut nth = 0;
    loop {
        match cut_off(nth, call()).await {
            Some(result) => return result.unwrap(),
            None => nth += 1,
        }
    }
}

#[tokio::test]
async fn calls_that_are_cut_off_again_and_again_end_as_if_done_once() {
    let (world, worktree) = (World::new(), worktree());
    let run =
        despite_cut_offs(async || start(&world.workspaces, worktree.clone(), &asked()).await).await;
    assert_eq!(run.info.branch, BRANCH);
    let open = async || world.workspaces.open(&worktree).await;
    let commit = async || open().await?.commit("Add it").await;

    write(&run.tree, &[("discarded.txt", "x")]);
    despite_cut_offs(async || open().await?.discard_changes().await).await;
    write(&run.tree, &[("a.txt", "b\n")]);
    let first = despite_cut_offs(commit).await;
    assert_eq!(paths(&first), ["a.txt"]);
    let checkout = despite_cut_offs(async || open().await?.checkout(&first.commit).await).await;
    assert_eq!(read(checkout.path(), "a.txt"), "b\n");
    drop(checkout);
    assert_eq!(Ok(despite_cut_offs(async || run.push(&first).await).await), pushed(BRANCH));

    run.commit(&[("ours.txt", "x")]).await;
    world.switch_to(BRANCH);
    let theirs = world.publish(BRANCH, &[("theirs.txt", "x")]);
    despite_cut_offs(async || world.workspaces.sync_branch(&sync_of(&worktree)).await)
        .await
        .unwrap();
    let second = run.deliver(&[]).await;
    assert_eq!(paths(&second), ["a.txt", "ours.txt", "theirs.txt"]);
    let history = [second.commit, theirs, first.commit, world.tip("develop")].join("\n");
    assert_eq!(git(&world.remote, &["rev-list", BRANCH]), history);
    assert_eq!(world.branches(), ["develop", BRANCH]);

    write(&run.tree, &[("loose.txt", "x")]);
    let saved =
        despite_cut_offs(async || world.workspaces.dirs(&worktree).remove().await).await.unwrap();
    assert_eq!(git(&world.person, &["apply", "--numstat", &saved]), "1\t0\tloose.txt");
    assert!(!run.folder().exists());
}

#[tokio::test]
async fn half_made_folders_and_stale_locks_are_repaired() {
    let (world, worktree) = (World::new(), worktree());
    world.run().await.remove().await;
    let cache =
        world.top.path().join("work/clones").join(crate::forge::folder_name(REPO)).join("git");
    let lock_up = |repository: &Path| {
        let base = format!("refs/heads/{}", tollgate_events::Digest::of("develop").short());
        for name in ["index", "config", "HEAD", "packed-refs", "shallow", &base] {
            write(repository, &[(&format!("{name}.lock"), "")]);
        }
    };
    lock_up(&cache);
    write(&world.workspaces.dirs(&worktree).folder, &[("git/HEAD", ""), ("tree/half.txt", "")]);
    let base = world.publish("develop", &[]);
    let run = start(&world.workspaces, worktree, &asked()).await.unwrap();
    assert_eq!(run.info.base_commit, base);

    lock_up(&run.folder().join("git"));
    write(run.folder(), &[("checkouts/left/over", "x")]);
    assert_eq!(paths(&run.commit(&[("a.txt", "b")]).await), ["a.txt"]);
    assert!(!run.folder().join("checkouts/left").exists());
    world.publish("develop", &[]);
    assert_eq!(paths(&run.sync().await.0), ["a.txt"]);

    fs::remove_dir_all(&run.tree).unwrap();
    assert_eq!(paths(&run.commit(&[]).await), ["a.txt"]);
}

#[tokio::test]
async fn a_damaged_cache_is_cloned_again() {
    let world = World::new();
    world.run().await.remove().await;
    let cached = contents(&world.top.path().join("work/clones")).into_keys();
    for path in cached.filter(|path| path.iter().any(|part| part == "objects")) {
        fs::remove_file(&path).and_then(|()| fs::write(&path, "")).unwrap();
    }
    assert_eq!(read(&world.run().await.tree, "a.txt"), "a\n");
}

#[tokio::test]
async fn a_git_that_has_outlived_us_is_waited_for() {
    let world = World::new();
    let run = world.run().await;
    let (gate, index_lock) = (world.top.path().join("gate"), run.folder().join("git/index.lock"));
    fifo(&gate);
    let store = Store::enter(run.folder()).await.unwrap().unwrap();
    fs::write(&index_lock, "").unwrap();
    let mut orphan = tokio::process::Command::from(program("cat"));
    orphan.arg(&gate).stdin(store.lock.as_input(b"").unwrap()).kill_on_drop(true);
    let running = orphan.spawn().unwrap();
    drop((store, orphan));

    let mut commit = pin!(run.commit(&[("a.txt", "b")]));
    let has_waited = tokio::select! {
        biased;
        _ = &mut commit => false,
        _ = async { world.run().await.commit(&[("a.txt", "c")]).await } => index_lock.exists(),
    };
    assert!(has_waited);
    drop(running);
    assert_eq!(paths(&commit.await), ["a.txt"]);
}

#[tokio::test]
async fn a_push_that_landed_unanswered_is_ours_even_with_commits_on_top() {
    for is_built_on in [false, true] {
        let world = World::new();
        let run = world.run().await;
        let change = run.commit(&[("a.txt", "b")]).await;
        let (gate, landed) = (world.remote.join("gate"), world.remote.join("landed"));
        fifo(&gate);
        script(&world.remote, "hooks/post-receive", "touch landed; cat gate");
        tokio::select! {
            _ = run.push(&change) => panic!("it was answered"),
            () = eventually("the push", || landed.exists().then_some(())) => {}
        }
        fs::remove_file(world.remote.join("hooks/post-receive")).unwrap();
        world.switch_to(BRANCH);
        let tip = if is_built_on { world.publish(BRANCH, &[]) } else { change.commit.clone() };

        // This also shows that the first git was stopped, or it would still hold the lock.
        assert_eq!(run.push(&change).await, pushed(BRANCH));
        assert_eq!((world.tip(BRANCH), world.branches().len()), (tip, 2));
    }
}
