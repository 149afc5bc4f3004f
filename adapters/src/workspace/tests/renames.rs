use super::*;

#[tokio::test]
async fn a_moved_file_counts_only_its_edits_and_is_listed_under_both_paths() {
    let world = World::new();
    let text = |name: &str| String::from_iter((0..200).map(|line| format!("{name} {line}\n")));
    let (same, edited) = (text("same"), text("edited"));
    world.publish(
        "develop",
        &[("old/same", &same), ("old/edited", &edited), ("old/image", "\0\x01")],
    );
    let run = world.run().await;
    fs::rename(run.tree.join("old"), run.tree.join("new")).unwrap();
    let change = run.commit(&[("new/edited", &(edited + "more\n")), ("z.txt", "1\n2\n")]).await;

    let old = ["old/edited", "old/image", "old/same"];
    let new = [("new/edited", Some(1)), ("new/image", Some(0)), ("new/same", Some(0))];
    assert_eq!(
        lines(&change),
        [&new[..], &old.map(|it| (it, Some(0))), &[("z.txt", Some(2))]].concat()
    );
    assert_eq!(change.unpushed, paths(&change));
    assert_eq!(run.open().await.moved_files().await.unwrap(), old);
}
