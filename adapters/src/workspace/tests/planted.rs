use super::super::notes::MAX_NOTE_BYTES;
use super::*;

#[tokio::test]
async fn no_planted_hook_setting_or_driver_has_any_effect() {
    let world = World::new();
    let run = world.run().await;
    let (top, ran) = (world.top.path(), world.top.path().join("ran"));
    let touch = format!("touch '{}'", ran.display());
    script(top, "planted", &touch);
    git(top, &["init", "--bare", "decoy.git"]);
    let (planted, decoy) = (top.join("planted"), top.join("decoy.git"));
    let plant = || {
        for hook in ["pre-commit", "pre-push", "post-index-change", "reference-transaction"] {
            script(&run.tree, &format!(".git/hooks/{hook}"), &touch);
        }
        for key in ["core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv"] {
            git(&run.tree, &["config", key, planted.to_str().unwrap()]);
        }
        git(&run.tree, &["config", "remote.origin.url", decoy.to_str().unwrap()]);
        write(&run.tree, &[(".git/info/exclude", "hidden.txt\n")]);
    };

    plant();
    let attributes = "* diff=x merge=x\n*.txt -diff\na.txt filter=x\n";
    let text = "$Id: x $\r\nb\r\n";
    let change = run.commit(&[(".gitattributes", attributes), ("hidden.txt", text)]).await;
    assert_eq!((&*change.files[1].path, change.files[1].lines), ("hidden.txt", Some(2)));
    plant();
    assert_eq!(run.push(&change).await, pushed(BRANCH));
    assert_eq!(git(&world.remote, &["show", &format!("{BRANCH}:hidden.txt")]), text.trim_end());
    let checkout = run.open().await.checkout(&change.commit).await.unwrap();
    assert_eq!(read(checkout.path(), "hidden.txt"), text);
    drop(checkout);
    world.switch_to(BRANCH);
    git(&world.person, &["rm", "--force", "--quiet", ".gitattributes"]);
    world.publish(BRANCH, &[]);
    run.sync().await;
    plant();
    run.remove().await;

    assert!(!ran.exists());
    assert_eq!(git(&decoy, &["for-each-ref"]), "");
}

#[tokio::test]
async fn whatever_becomes_of_dot_git_only_the_files_count() {
    let world = World::new();
    let run = world.run().await;
    let expected = run.commit(&[("a.txt", "b\n")]).await;
    let (view, theirs) = (run.tree.join(".git"), world.person.join(".git"));
    let before = contents(&theirs);
    let tamperings: [&dyn Fn(); 5] = [
        &|| {},
        &|| symlink(&theirs, &view).unwrap(),
        &|| fs::write(&view, format!("gitdir: {}", theirs.display())).unwrap(),
        &|| fifo(&view),
        &|| {
            git(&run.tree, &["init"]);
            git(&run.tree, &["commit", "--allow-empty", "-m", "By the agent"]);
        },
    ];
    for tampering in tamperings {
        fs::remove_dir_all(&view).unwrap();
        tampering();
        assert_eq!(run.commit(&[]).await, expected);
        assert_eq!(git(&run.tree, &["rev-parse", "HEAD"]), expected.commit);
    }
    assert_eq!(contents(&theirs), before);
}

#[tokio::test]
async fn notes_are_read_and_written_through_no_link() {
    let world = World::new();
    let run = world.run().await;
    let opened = run.open().await;
    let (outside, notes) = (world.top.path().join("outside"), run.tree.join(".workspace"));
    write(&outside, &[("plan.md", "private")]);
    let plan = notes.join("plan.md");
    let tamperings: [&dyn Fn(); 4] = [
        &|| symlink(outside.join("plan.md"), &plan).unwrap(),
        &|| fifo(&plan),
        &|| fs::create_dir(&plan).unwrap(),
        &|| fs::remove_dir(&notes).and_then(|()| symlink(&outside, &notes)).unwrap(),
    ];
    for tampering in tamperings {
        tampering();
        let refused = opened.read_note("plan.md").await;
        assert_fails(refused, FailureKind::Permanent, &[".workspace/plan.md", "Retry"]);
        assert_eq!(opened.read_note("plan.md").await, Ok(None));

        opened.write_note("plan.md", None).await.unwrap();
        tampering();
        opened.write_note("plan.md", Some("ours")).await.unwrap();
        assert_eq!(opened.read_note("plan.md").await.unwrap().as_deref(), Some("ours"));
        assert_eq!(read(&outside, "plan.md"), "private");
        opened.write_note("plan.md", None).await.unwrap();
    }
    fs::File::create(&plan).unwrap().set_len(MAX_NOTE_BYTES + 1).unwrap();
    assert_fails(opened.read_note("plan.md").await, FailureKind::Permanent, &["limit of 1 MB"]);
}

/// The host sets the times of files in `.git` before a set-up runs.
#[tokio::test]
async fn a_set_up_starts_without_what_an_earlier_step_has_left_in_the_git_folder() {
    let world = World::new();
    let (run, elsewhere) = (world.run().await, tempfile::tempdir().unwrap());
    write(elsewhere.path(), &[("file", "The host's")]);
    let index = run.tree.join(".git/index");
    fs::remove_file(&index).unwrap();
    symlink(elsewhere.path().join("file"), &index).unwrap();
    write(&run.tree, &[("begun.txt", "Begun\n")]);

    run.open().await.begin_setup().await.unwrap();
    assert!(index.symlink_metadata().unwrap().is_file());
    assert_eq!(read(&run.tree, "begun.txt"), "Begun\n");
}
