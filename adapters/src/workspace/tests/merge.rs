//! Taking the base's new commits in.

use super::*;

const CI: &str = ".github/workflows/ci.yml";

fn parents(world: &World) -> String {
    git(&world.remote, &["log", "-1", "--format=%P", BRANCH])
}

#[tokio::test]
async fn before_the_first_push_the_work_moves_onto_the_base() {
    let world = World::new();
    let run = world.run().await;
    run.commit(&[("a.txt", "b\n")]).await;
    let base = world.publish("develop", &[(CI, "on: push")]);
    let synced = run.synced().await;
    assert_eq!(
        (&synced.base_commit, &synced.merge, paths(&synced.change)),
        (&base, &None, vec!["a.txt"])
    );
    assert_eq!(run.push(&synced.change).await, pushed(BRANCH));
    assert_eq!(parents(&world), base);
}

#[tokio::test]
async fn a_published_branch_gets_a_merge_commit_in_which_the_base_is_not_the_agents_change() {
    let world = World::new();
    let run = world.run().await;
    let first = run.deliver(&[("a.txt", "b\n")]).await.commit;
    let base = world.publish("develop", &[(CI, "on: push"), ("notes.txt", SECRET)]);
    let synced = run.synced().await;
    assert_eq!(run.synced().await.change.files, synced.change.files);
    assert!(synced.merge.is_some_and(|it| it.is_clean && it.onto == first));
    let change = run.deliver(&[("c.txt", "c\n")]).await;
    assert_eq!(
        (paths(&change), &change.unpushed, &change.secret),
        (vec!["a.txt", "c.txt"], &vec!["c.txt".into()], &None)
    );
    let merges = git(&world.remote, &["log", "--merges", "--format=%P", BRANCH]);
    assert_eq!(merges, format!("{first} {base}"));
}

#[tokio::test]
async fn a_conflict_is_open_until_its_markers_are_gone_and_ends_in_one_merge_commit() {
    let world = World::new();
    let run = world.run().await;
    let first = run.deliver(&[("a.txt", "ours\n")]).await.commit;
    let base = world.publish("develop", &[("a.txt", "theirs\n"), (CI, "on: push")]);
    for _ in 0..2 {
        assert_eq!(run.synced().await.base_conflicts, ["a.txt"]);
    }
    assert!(["<<<<<<<", "ours", "theirs"].iter().all(|it| read(&run.tree, "a.txt").contains(it)));
    fs::rename(run.tree.join("a.txt"), run.tree.join("moved.txt")).unwrap();
    run.commit(&[]).await;
    assert_eq!(run.open().await.unresolved().unwrap(), ["moved.txt"]);

    fs::remove_file(run.tree.join("moved.txt")).unwrap();
    let change = run.deliver(&[("a.txt", "both\n")]).await;
    assert_eq!((paths(&change), run.open().await.unresolved().unwrap()), (vec!["a.txt"], vec![]));
    assert_eq!(parents(&world), format!("{first} {base}"));
    assert_eq!(
        git(&world.remote, &["diff", "--name-only", &format!("develop...{BRANCH}")]),
        "a.txt"
    );
}

#[tokio::test]
async fn a_settled_conflict_is_kept_when_the_base_moves_again() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("a.txt", "ours\n")]).await;
    world.publish("develop", &[("a.txt", "theirs\n")]);
    run.synced().await;
    run.commit(&[("a.txt", "both\n")]).await;
    world.publish("develop", &[("later.txt", "x")]);
    assert_eq!(run.synced().await.base_conflicts, [""; 0]);
    assert_eq!([read(&run.tree, "a.txt"), read(&run.tree, "later.txt")], ["both\n", "x"]);
}

#[tokio::test]
async fn a_change_to_ci_that_hides_in_a_merge_is_the_agents() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("a.txt", "ours\n")]).await;
    world.publish("develop", &[("a.txt", "theirs\n"), (CI, "on: push")]);
    run.synced().await;
    let change = run.commit(&[("a.txt", "both\n"), (CI, "on: never")]).await;
    assert!(change.unpushed.contains(&CI.into()), "{change:?}");
}

#[tokio::test]
async fn the_deleted_branch_of_a_pull_request_is_not_made_again() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("a.txt", "b\n")]).await;
    let change = run.commit(&[("c.txt", "c\n")]).await;
    git(&world.remote, &["update-ref", "-d", &format!("refs/heads/{BRANCH}")]);
    let push = world.workspaces.push_commit(&run.worktree, &change.commit, true).await;
    assert_fails(push, FailureKind::Transient, &["has been deleted"]);
    assert_eq!(world.branches(), ["develop"]);
    assert!(run.remove().await.is_some(), "the work is saved");
}

#[tokio::test]
async fn a_conflict_without_markers_is_open_until_the_agent_has_chosen() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("a.txt", "ours\n"), ("logo.bin", "\0ours")]).await;
    fs::remove_file(world.person.join("a.txt")).unwrap();
    world.publish("develop", &[("logo.bin", "\0theirs")]);
    run.synced().await;
    let open = async || {
        run.commit(&[]).await;
        run.open().await.unresolved().unwrap()
    };
    assert_eq!(open().await, ["a.txt", "logo.bin"]);
    fs::remove_file(run.tree.join("a.txt")).unwrap();
    assert_eq!(open().await, ["logo.bin"]);
    run.open().await.keep_as_merged("logo.bin\r\n").await.unwrap();
    assert_eq!(open().await, [""; 0]);
}

#[tokio::test]
async fn markers_count_whatever_their_labels_and_whatever_the_agent_says() {
    let world = World::new();
    let run = world.run().await;
    run.deliver(&[("a.txt", "ours\n")]).await;
    world.publish("develop", &[("a.txt", "theirs\n")]);
    run.synced().await;
    run.commit(&[("a.txt", "both\n")]).await;
    run.open().await.keep_as_merged("a.txt").await.unwrap();
    let markers = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> origin/develop\n";
    run.commit(&[("a.txt", markers), ("example.md", markers)]).await;
    assert_eq!(run.open().await.unresolved().unwrap(), ["a.txt"]);
}
