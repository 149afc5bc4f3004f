use super::super::excluded::MAX_NEW_FILES;
use super::super::transfer::WORK;
use super::*;

fn notes(notes: &[(&str, &str)]) -> ReturnedFiles {
    let notes = notes.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect();
    ReturnedFiles { notes, left_out: BTreeMap::new(), lfs: Vec::new() }
}

#[tokio::test]
async fn a_mirror_has_the_unfinished_work_and_the_notes_and_gives_both_back() {
    let world = World::new();
    let run = world.run().await;
    let before = run.commit(&[("old.txt", "Committed\n")]).await;
    write(&run.tree, &[("begun.txt", "Begun\n"), (".workspace/plan.md", "A plan")]);
    let opened = run.open().await;
    let (snapshot, bundle) = opened.export_snapshot(None).await.unwrap();
    let mirror = world.workspaces.mirror(snapshot, bundle).await.unwrap();
    let tree = mirror.worktree.tree();
    assert_eq!(git(tree, &["rev-parse", "HEAD"]).trim(), before.commit);
    assert_eq!(read(tree, ".workspace/plan.md"), "A plan");

    fs::remove_file(tree.join("old.txt")).unwrap();
    write(tree, &[("new.txt", "New\n"), (".workspace/pr.md", "Done")]);
    let (returned, bundle) = mirror.export_changes().await.unwrap();
    opened.import_changes(returned, bundle).await.unwrap();
    assert_eq!(paths(&opened.commit("Add it").await.unwrap()), ["begun.txt", "new.txt"]);
    assert_eq!(read(&run.tree, ".workspace/pr.md"), "Done");
}

#[tokio::test]
async fn what_is_damaged_too_much_or_out_of_place_is_not_taken_back() {
    let world = World::new();
    let run = world.run().await;
    write(&run.tree, &[("begun.txt", "Begun\n")]);
    let opened = run.open().await;
    let (snapshot, bundle) = opened.export_snapshot(None).await.unwrap();
    let mirror = world.workspaces.mirror(snapshot, bundle).await.unwrap();
    let (_, sound) = mirror.export_changes().await.unwrap();

    let theirs = run::Run::enter(&mirror.worktree.dirs).await.unwrap();
    let blob = theirs.store.line(&["rev-parse", &format!("{WORK}:begun.txt")]).await.unwrap();
    let with_files = async |names: Vec<String>| {
        let list: String = names.iter().map(|it| format!("100644 blob {blob}\t{it}\n")).collect();
        let tree = store::line(theirs.store.git_reading(list.as_bytes(), &["mktree"]).unwrap());
        theirs.set_work_ref(&tree.await.unwrap()).await.unwrap();
        theirs.store.bundle(&[WORK]).await.unwrap()
    };
    let many = (0..MAX_NEW_FILES + 100).map(|n| n.to_string()).collect();
    for (bundle, why) in [
        (b"No bundle".to_vec(), "not a valid git bundle"),
        (sound[..sound.len() - 1].to_vec(), "not a valid git bundle"),
        (with_files(vec![".git".into()]).await, "not a valid git bundle"),
        (with_files(many).await, "over 5000 files"),
    ] {
        assert_fails(
            opened.import_changes(notes(&[]), bundle).await,
            FailureKind::Permanent,
            &[why],
        );
        assert_eq!(read(&run.tree, "begun.txt"), "Begun\n");
    }
    opened.import_changes(notes(&[("../stray.txt", "Stray")]), sound).await.unwrap();
    assert!(!run.tree.join("stray.txt").exists());
}

#[tokio::test]
async fn a_shallow_sha256_repository_goes_there_and_back_with_its_tags() {
    let world = World::empty(&["--object-format=sha256"]);
    world.publish("develop", &[("a.txt", "1")]);
    world.publish("develop", &[("a.txt", "2")]);
    let address = format!("file://{}", world.remote.display());
    git(world.top.path(), &["clone", "--depth=1", &address, "shallow"]);
    let shallow = world.top.path().join("shallow");
    git(&shallow, &["tag", "v1"]);
    let run = start(&world.workspaces, local_worktree(&shallow), &asked()).await.unwrap();

    let opened = run.open().await;
    let (snapshot, bundle) = opened.export_snapshot(None).await.unwrap();
    let mirror = world.workspaces.mirror(snapshot, bundle).await.unwrap();
    for view in [&["log", "--format=%H %D"][..], &["status", "--short"]] {
        assert_eq!(git(mirror.worktree.tree(), view), git(&run.tree, view));
    }
    write(mirror.worktree.tree(), &[("a.txt", "3")]);
    let (returned, bundle) = mirror.export_changes().await.unwrap();
    opened.import_changes(returned, bundle).await.unwrap();
    assert_eq!(paths(&opened.commit("Add it").await.unwrap()), ["a.txt"]);
}
