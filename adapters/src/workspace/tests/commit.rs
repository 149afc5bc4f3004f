use super::*;

#[tokio::test]
async fn a_commit_holds_the_work_but_no_notes_and_nothing_ignored() {
    let world = World::new();
    let run = world.run().await;
    fs::remove_file(run.tree.join("a.txt")).unwrap();
    symlink("src/b.txt", run.tree.join("link")).unwrap();
    script(&run.tree, "run.sh", "true");
    let change = run
        .commit(&[
            (".gitignore", "target/\n*.log\n!.workspace/\n!.workspace/**\n"),
            (".workspace/plan.md", "plan"),
            ("target/out", "x"),
            ("new/deep/x.log", "x"),
            ("src/b.txt", "1\n2\nthree\n4\n5\n"),
            ("image.bin", "\0\x01"),
        ])
        .await;

    let lines: Vec<_> = change.files.iter().map(|file| (&*file.path, file.lines)).collect();
    let expected = [
        (".gitignore", Some(3)),
        ("a.txt", Some(1)),
        ("image.bin", None),
        ("link", None),
        ("run.sh", Some(2)),
        ("src/b.txt", Some(2)),
    ];
    assert_eq!(lines, expected);
    assert_eq!(change.unpushed, paths(&change));
    assert_eq!(change.secret, None);
    let about = git(&run.tree, &["log", "-1", "--format=%an %cn %P %B", &change.commit]);
    assert_eq!(about, format!("Tollgate Tollgate {} Add it\n\nRefs #7", run.info.base_commit));
    assert!(git(&run.tree, &["ls-tree", "HEAD", "run.sh"]).starts_with("100755"));
}

#[tokio::test]
async fn no_change_gives_the_old_head_and_the_same_tree_the_same_commit() {
    let world = World::new();
    let run = world.run().await;
    let nothing = run.commit(&[(".workspace/pr.md", "I did it")]).await;
    assert_eq!(nothing.commit, run.info.base_commit);
    assert!(nothing.files.is_empty() && nothing.unpushed.is_empty());

    let first = run.commit(&[("a.txt", "b\n")]).await;
    assert_eq!(run.open().await.commit("Other words").await.unwrap(), first);
    assert_ne!(run.commit(&[("a.txt", "c\n")]).await.commit, first.commit);
    assert_eq!(run.deliver(&[("a.txt", "b\n")]).await, first);
    assert_eq!(run.commit(&[]).await, Change { unpushed: Vec::new(), ..first });
}

#[tokio::test]
async fn what_was_undone_is_in_no_pushed_history() {
    let world = World::new();
    let run = world.run().await;
    let ci = ".github/workflows/ci.yml";
    let change = run.commit(&[("a.txt", "b\n"), (".env", SECRET), (ci, "on: push")]).await;
    assert_eq!(change.secret.as_deref(), Some("SLACK_BOT_TOKEN"));

    fs::remove_dir_all(run.tree.join(".github")).unwrap();
    let change = run.deliver(&[(".gitignore", ".env\n")]).await;
    assert_eq!((paths(&change), &change.secret), (vec![".gitignore", "a.txt"], &None));
    assert_eq!(git(&world.remote, &["rev-list", "--count", &format!("develop..{BRANCH}")]), "1");
    let stored = program("git")
        .current_dir(&world.remote)
        .args(["cat-file", "--batch-all-objects", "--batch"])
        .output();
    let stored = String::from_utf8_lossy(&stored.unwrap().stdout).into_owned();
    assert!(stored.contains("Add it") && !stored.contains(SECRET) && !stored.contains("on: push"));
}

#[tokio::test]
async fn a_secret_is_found_wherever_a_push_would_publish_it() {
    let world = World::new();
    let run = world.run().await;
    let opened = run.open().await;
    let found = async |message: &str| {
        let change = opened.commit(message).await.unwrap();
        opened.discard_changes().await.unwrap();
        assert!(!format!("{change:?}").contains(SECRET));
        fs::remove_dir_all(run.tree.join("new")).unwrap();
        change.secret.as_deref() == Some("SLACK_BOT_TOKEN")
    };

    // With the object's header before it, one of these straddles the pipe's 64 KB.
    for before in [0, 65_460, 65_475, 65_490] {
        write(&run.tree, &[("new/x.bin", &format!("{}{SECRET}\0", "\0".repeat(before)))]);
        assert!(found("Add").await, "{before}");
    }
    write(&run.tree, &[(&format!("new/{SECRET}/x"), "")]);
    assert!(found("Add").await);
    fs::create_dir(run.tree.join("new")).unwrap();
    symlink(SECRET, run.tree.join("new/link")).unwrap();
    assert!(found("Add").await);
    write(&run.tree, &[("new/y", "")]);
    assert!(found(&format!("Use {SECRET}")).await);
    write(&run.tree, &[("new/z", "xoxb-dummy")]);
    assert!(!found("Add").await);
}

#[tokio::test]
async fn a_secret_that_the_remote_has_already_blocks_no_edit_of_its_file() {
    let world = World::new();
    world.publish("develop", &[("a.txt", SECRET)]);
    let run = world.run().await;
    assert_eq!(run.commit(&[("a.txt", &format!("{SECRET}\nmore"))]).await.secret, None);
}

#[tokio::test]
async fn any_file_name_works() {
    let world = World::new();
    let run = world.run().await;
    let names = ["#1 a b.txt", "*", "--force", ":(top)x", "line\nbreak\t\"", "日本語/仕様 書.md"];
    write(&run.tree, &[("日本語/target/x", "ignored"), (":/target/x", "ignored")]);
    let change = run.deliver(&names.map(|name| (name, "x\n"))).await;
    assert_eq!(paths(&change), names);
    assert!(change.files.iter().all(|file| file.lines == Some(1)));

    fs::remove_file(run.tree.join("*")).unwrap();
    assert_eq!(run.commit(&[]).await.unpushed, ["*"]);
}

#[tokio::test]
async fn files_and_folders_can_trade_places() {
    let world = World::new();
    let run = world.run().await;
    fs::remove_file(run.tree.join("a.txt")).unwrap();
    fs::remove_dir_all(run.tree.join("src")).unwrap();
    let change = run.commit(&[("a.txt/x", "x"), ("src", "y")]).await;
    assert_eq!(paths(&change), ["a.txt", "a.txt/x", "src", "src/b.txt"]);
}

#[tokio::test]
async fn tracked_files_count_though_ignored_and_tracked_notes_never_change() {
    let world = World::new();
    write(&world.person, &[("target/kept", "old"), (".workspace/plan.md", "stale")]);
    git(&world.person, &["add", "--force", "target"]);
    world.publish("develop", &[]);
    let run = world.run().await;
    assert_eq!(run.open().await.read_note("plan.md").await, Ok(None));
    let files = [("target/kept", "new"), ("target/other", "x"), (".workspace/plan.md", "ours")];
    assert_eq!(paths(&run.commit(&files).await), ["target/kept"]);
}

#[tokio::test]
async fn discarding_keeps_only_the_notes() {
    let world = World::new();
    let run = world.run().await;
    let opened = run.open().await;
    opened.write_note("plan.md", Some("plan")).await.unwrap();
    write(&run.tree, &[("a.txt", "changed"), ("target/x", "x"), ("new/.git/HEAD", "x")]);
    fs::remove_dir_all(run.tree.join("src")).unwrap();

    opened.discard_changes().await.unwrap();
    assert_eq!(git(&run.tree, &["status", "--porcelain", "--ignored"]), "!! .workspace/");
    assert!(!run.tree.join("new").exists());
    assert_eq!(opened.read_note("plan.md").await.unwrap().as_deref(), Some("plan"));
    opened.write_note("plan.md", None).await.unwrap();
    assert_eq!(opened.read_note("plan.md").await, Ok(None));
}

#[tokio::test]
async fn a_checkout_is_a_fresh_copy_of_one_commit() {
    let world = World::new();
    let run = world.run().await;
    let change = run.commit(&[("a.txt", "b\n"), ("target/x", "x"), (".workspace/x", "x")]).await;
    write(&run.tree, &[("a.txt", "rework\n")]);

    let opened = run.open().await;
    let ours = opened.checkout(&change.commit).await.unwrap();
    let base = opened.checkout(&run.info.base_commit).await.unwrap();
    assert_eq!([read(ours.path(), "a.txt"), read(base.path(), "a.txt")], ["b\n", "a\n"]);
    assert_eq!(git(ours.path(), &["status", "--porcelain", "--ignored"]), "");
    assert_eq!(git(base.path(), &["rev-parse", "HEAD"]), run.info.base_commit);
    assert!(opened.checkout("--help").await.is_err());

    let path = ours.path().to_owned();
    drop(ours);
    assert!(!path.exists());
    assert_ne!(opened.commit("Add it").await.unwrap().commit, change.commit);
}

#[tokio::test]
async fn git_reads_the_tree_and_a_checkout_with_nothing_but_the_mounts() {
    let world = World::new();
    git(&world.person, &["tag", "-a", "-m", "One", "v1"]);
    git(&world.person, &["push", "origin", "v1"]);
    let run = world.run().await;
    let change = run.commit(&[("a.txt", "b\n")]).await;
    let opened = run.open().await;
    let checkout = opened.checkout(&change.commit).await.unwrap();

    fs::remove_dir_all(world.top.path().join("work/clones")).unwrap();
    let mounts = opened.git_mounts();
    let hidden = contents(&run.folder().join("git")).into_keys();
    for path in hidden.filter(|path| !mounts.iter().any(|mount| path.starts_with(mount))) {
        fs::remove_file(path).unwrap();
    }
    for folder in [opened.tree(), checkout.path()] {
        write(folder, &[("a.txt", "c\n")]);
        assert_eq!(git(folder, &["status", "-sb"]), format!("## {BRANCH}\n M a.txt"));
        assert!(git(folder, &["diff"]).ends_with("-b\n+c"));
        assert_eq!(git(folder, &["log", "--format=%s", "origin/develop.."]), "Add it");
        assert!(git(folder, &["describe"]).starts_with("v1-1-"));
    }
}
