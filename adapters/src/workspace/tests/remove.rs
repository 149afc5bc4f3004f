use std::pin::pin;

use futures_util::FutureExt;

use super::*;

#[tokio::test]
async fn unpushed_and_uncommitted_work_is_saved_as_a_patch() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("pushed.txt", "x")]).await;
    run.commit(&[("a.txt", "committed\r\n")]).await;
    let loose = [("日本 語.bin", "\0\x01"), (".workspace/plan.md", "plan"), ("target/x", "x")];
    write(&run.tree, &loose);
    fs::remove_file(run.tree.join("src/b.txt")).unwrap();

    let saved = run.remove().await.unwrap();
    assert_eq!(run.remove().await.as_ref(), Some(&saved));
    assert!(!run.folder().exists());
    world.switch_to(BRANCH);
    git(&world.person, &["apply", &saved]);
    let status = git(&world.person, &["status", "-z", "--ignored"]);
    assert_eq!(status, " M a.txt\0 D src/b.txt\0?? 日本 語.bin\0");
    assert_eq!(read(&world.person, "a.txt"), "committed\r\n");
    assert_eq!(read(&world.person, "日本 語.bin"), "\0\x01");
}

#[tokio::test]
async fn with_nothing_to_save_nothing_is_left_and_the_name_is_free() {
    let world = World::new();
    assert_eq!(world.workspaces.dirs(&worktree()).remove().await, Ok(None));
    let run = world.run().await;
    write(&run.tree, &[(".workspace/plan.md", "plan")]);
    assert_eq!(run.remove().await, None);
    assert_fails(world.workspaces.open(&run.worktree).await, FailureKind::Unknown, &["is gone"]);

    let run = world.run().await;
    assert_eq!(run.info.branch, BRANCH);
    run.deliver(&[("a.txt", "b")]).await;
    assert_eq!(run.remove().await, None);
    assert_eq!(fs::read_dir(world.top.path().join("work/runs")).unwrap().count(), 0);
    assert_eq!(world.branches(), ["develop", BRANCH]);
}

#[tokio::test]
async fn what_no_patch_can_hold_is_moved_aside() {
    let world = World::new();
    let run = world.run().await;
    git(&run.tree, &["init", "src/app"]);
    write(&run.tree, &[("src/app/main.rs", "work")]);
    let saved = run.remove().await.unwrap();
    assert_eq!(read(Path::new(&saved), "src/app/main.rs"), "work");
}

#[tokio::test]
async fn read_only_folders_go_too_and_no_link_is_followed() {
    let world = World::new();
    let run = world.run().await;
    let scratch = run.open().await.scratch().to_owned();
    let outside = world.top.path().join("outside");
    write(&outside, &[("kept", "x")]);
    write(&scratch, &[("go/mod/x", "x")]);
    symlink(&outside, scratch.join("go/link")).unwrap();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let lock_up = || {
        set_mode(&scratch.join("go/mod"), 0o555);
        set_mode(&scratch.join("go"), 0);
        set_mode(&outside, 0o555);
    };

    // For root the removal would work without it.
    lock_up();
    files::unlock_folders(&scratch).unwrap();
    assert_eq!([mode(&scratch.join("go")), mode(&scratch.join("go/mod"))], [0o700, 0o755]);
    lock_up();
    assert_eq!(run.remove().await, None);
    assert!(!run.folder().exists());
    assert_eq!((mode(&outside), &*read(&outside, "kept")), (0o555, "x"));
    set_mode(&outside, 0o755);
}

#[tokio::test]
async fn it_waits_for_whoever_has_the_files() {
    let world = World::new();
    let run = world.run().await;
    let opened = run.open().await;
    let mut removal = pin!(run.remove());
    assert!(world.workspaces.open(&run.worktree).now_or_never().is_none());
    tokio::select! {
        biased;
        _ = &mut removal => panic!("it did not wait"),
        _ = async { world.run().await.remove().await } => {}
    }
    write(opened.tree(), &[("last.txt", "the last words")]);
    drop(opened);
    assert!(fs::read_to_string(removal.await.unwrap()).unwrap().contains("the last words"));
}
